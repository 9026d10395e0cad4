import math
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.judgement import answer_folder
from benchmarks.judgement.history import Replay
from benchmarks.judgement.lesson_labels import Labels
from benchmarks.judgement.score import share
from hosts.registry import HOSTS
from pipeline.analysis.proposal.packet import Subject
from pipeline.base.text import printable
from pipeline.guards.backtest import late
from pipeline.sessions.withheld import NOTHING
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from runner.base.settings import Settings, default_settings
from runner.model.loop import new_loop
from runner.rules.history import PastSessions, past_sessions
from runner.rules.propose import Proposed, Proposer, activity_in
from runner.rules.trial import Trial, run_trials

_PARTS = ("turns", "interruptions", "reminders")


def _say(text: str) -> None:
    typer.echo(printable(text))


def _propose(
    root: Root, settings: Settings, labels: Labels, history: PastSessions
) -> list[Proposed]:
    """Ask about each clear lesson that these sessions repeat. The model sees only these."""
    sessions, subjects = {each.session_id for each in history.sessions}, []
    for label in labels.clear:
        own = [each for each in labels.sayings[label.name] if each.said.session_id in sessions]
        if len({each.said.session_id for each in own}) > 1:
            quotes = [(each.said, each.text) for each in own]
            subjects.append(Subject(label.name, label.rule, "", [e.said for e in own], quotes))
    loop, allowed = new_loop(root, settings), {each.entry.id for each in history.sessions}
    route = loop.router.named()
    assert route
    activity = activity_in(history, allowed, NOTHING)
    proposer = Proposer(loop, route, history, activity, settings.max_bytes)
    proposer.propose(subjects)
    return proposer.proposed


def _measure(labels: Labels, proposed: Sequence[Proposed], history: PastSessions) -> Counter[str]:
    """Print each guard's figures in these sessions, and every hit of those that interrupt."""
    said = {name: [each.said for each in own] for name, own in labels.sayings.items()}
    trials = [Trial(e.trial.guard, e.rule_id, "", said[e.rule_id]) for e in proposed if e.trial]
    together = run_trials(history, trials, sys.maxsize)
    total = Counter({key: getattr(together, key) for key in _PARTS})
    sessions = {each.session_id for each in history.sessions}
    for each in proposed:
        total.update(lessons=1, guarded=bool(each.trial))
        total["late"] += sum(e.session_id in sessions for e in late(said[each.rule_id]))
        if each.trial is None:
            _say(f"- {each.rule_id}: no guard. {each.explanation}")
    for trial in trials:
        result = trial.back_test
        total["reached"] += result.reached
        _say(
            f"- {trial.rule_id}: reaches {result.reached} of {result.late_sayings}, acts in "
            f"{share(result.turns_acted_in, result.turns)} of turns. {trial.guard.public()}"
        )
        for hit in reversed(result.examples) if result.interruptions else ():
            _say(f"    {hit.session_id[:13]}:{hit.line} {hit.text}")
    return total


def _summary(total: Counter[str]) -> str:
    return (
        f"guarded {share(total['guarded'], total['lessons'])}, late sayings reached "
        f"{share(total['reached'], total['late'])}; for each turn, interruptions "
        f"{share(total['interruptions'], total['turns'])} and reminders "
        f"{share(total['reminders'], total['turns'])}"
    )


def main(
    histories: Annotated[list[Path], typer.Argument(help="Folders, each with a lessons.json.")],
    answers: Annotated[Path, typer.Option(help="A folder of prompts and answers. It waits.")],
    halves: Annotated[bool, typer.Option(help="Propose from one half, test on the next.")] = False,
) -> None:
    """Print each proposed guard's reach and price. A reader must judge whether a hit is true."""
    total: Counter[str] = Counter()
    agent = answer_folder.agent_command(answers, waits=True)
    settings = default_settings(agent_command=agent, timeout="6h")
    for source in map(Path.resolve, histories):
        replay = Replay(source, answers.resolve() / source.name)
        replay.add(replay.transcripts)
        os.environ["HOME"] = str(replay.home)
        for host in HOSTS.values():
            os.environ.pop(host.home_variable, None)
        catalog = Catalog(Root(replay.root))
        labels = Labels(source, catalog)
        first = second = past_sessions(catalog, settings, None, math.inf)
        if halves:
            ordered = sorted(first.sessions, key=lambda each: each.entry.modified)
            middle = len(ordered) // 2
            first, second = (
                PastSessions(each, first.projects) for each in (ordered[:middle], ordered[middle:])
            )
        _say(f"\n# {source.name}")
        own = _measure(labels, _propose(catalog.root, settings, labels, first), second)
        _say(_summary(own))
        total += own
    _say(f"\nIn all: {_summary(total)}")


typer.run(main)

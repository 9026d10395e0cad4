import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.guards.histories import LabelledHistory, Lesson, load_histories
from benchmarks.judgement import answer_folder
from hosts.base.errors import ScaError
from hosts.registry import HOSTS
from pipeline.analysis.proposal.answer import accept_proposal
from pipeline.analysis.proposal.packet import guard_packet
from pipeline.base.text import printable
from pipeline.guards.backtest import back_test
from pipeline.guards.checks import compiled
from pipeline.guards.plain_words import describe
from pipeline.storage.guard import Guard
from pipeline.storage.root import Root
from runner.base.settings import Settings, default_settings
from runner.model.call import Call
from runner.model.loop import CallLoop
from runner.model.routing import Router
from runner.model.tally import Tally
from runner.rules.trial import trial_on


def _say(text: str) -> None:
    typer.echo(printable(text))


def _check_matcher(labelled: LabelledHistory) -> None:
    """Put every real command through the parser. A failure raises, and one given up is counted."""
    history = labelled.history
    # The matcher parses only a command whose text holds one of the guard's programs.
    every_command = compiled(Guard(runs=["git"]))._replace(runs=[[""]])
    result = back_test(every_command, history.sessions, lambda path: "/", examples=0)
    commands = sum(bool(c.past.call.command) for each in history.sessions for c in each.calls)
    _say(f"# {labelled.name}: {commands:,} commands parsed, {result.unchecked} given up")


def _try_lesson(root: Root, labelled: LabelledHistory, lesson: Lesson, settings: Settings) -> str:
    """Print the lesson's guard and every hit. Return what became of the lesson."""
    history, occasions = labelled.history, list(labelled.occasions(lesson))
    calls = [call for session in history.sessions for call in session.calls]
    packet = guard_packet(lesson.rule, [quote for quote, _ in occasions], calls, history.top_of)
    loop = CallLoop(root, settings, Router(root, settings), Tally())
    try:
        route = loop.router.named()
        answer = route and loop.ask(route, Call(packet, lambda data, _: accept_proposal(data)))
        assert answer
    except ScaError as error:
        _say(f"\n## {lesson.name}: refused. {error.message}")
        return "refused"
    _say(f"\n## {lesson.name}\nRule: {lesson.rule}\nModel: {answer.explanation}")
    if answer.guard is None:
        return "no guard fits"
    corrections = [correction for _, correction in occasions]
    result = trial_on(history, answer.guard, corrections, sys.maxsize).back_test
    _say(f"Guard: {answer.guard.model_dump_json(exclude_none=True)}\n{describe(answer.guard)}")
    _say(
        f"{result.hits} hits in {result.sessions} sessions, {result.refusals} refusals; before "
        f"{result.corrections_preceded} of {result.corrections} times said"
    )
    for line in result.warnings:
        _say(line)
    for hit in reversed(result.examples):
        _say(f"- {hit.session_id[:13]}:{hit.line} {hit.text}")
    return "got a guard"


def main(
    folder: Annotated[Path, typer.Argument(help="Histories, each with its lessons.json.")],
    answers: Annotated[Path, typer.Option(help="A folder of prompts and answers.")],
) -> None:
    """Print each proposed guard with its hits. Whether a hit is true is for a reader to judge."""
    outcomes: Counter[str] = Counter()
    settings = default_settings(agent_command=answer_folder.agent_command(answers))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        for host in HOSTS.values():
            os.environ.pop(host.home_variable, None)
        root = Root(Path(scratch, "root"))
        for labelled in load_histories(folder, root):
            _check_matcher(labelled)
            for lesson in labelled.lessons:
                outcomes[_try_lesson(root, labelled, lesson, settings)] += 1
    _say("\n" + "; ".join(f"{name}: {count}" for name, count in outcomes.items()))
    answer_folder.exit_if_unanswered(answers)


typer.run(main)

"""Asks a model for a rule's guard, and back-tests the answer. Nothing is enabled."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from hosts.base.agent import Usage
from hosts.base.errors import ScaError
from pipeline.analysis.proposal.answer import accept_proposal
from pipeline.analysis.proposal.packet import Quote, guard_packet
from pipeline.base import durable
from pipeline.base.secrets import mask
from pipeline.decisions.rules import check_active
from pipeline.guards.backtest import PastSession, TimedCall
from pipeline.guards.checks import read_guard
from pipeline.sessions.exclusion import Exclusion
from pipeline.sessions.session import withheld_lines
from pipeline.sessions.withheld import Withheld, withheld_in
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root
from runner.base.logs import start_logging
from runner.base.settings import Settings
from runner.model.call import Call
from runner.model.loop import CallLoop
from runner.model.routing import Route, Router
from runner.model.tally import Setback, Tally
from runner.rules.history import read_history
from runner.rules.trial import MONTH, Trial, corrections_of, lesson_of, reach_of, trial_on


@dataclass(frozen=True)
class Proposed:
    trial: Trial | None
    """None if no guard fits the rule."""
    explanation: str
    """The model's own words."""
    model_calls: int
    usage: Usage


def _proposal_path(root: Root, rule: Rule) -> Path:
    return root.runtime / "guards" / "proposals" / f"{rule.rule_id}.json"


def last_proposed(root: Root, rule: Rule) -> Guard:
    """The guard that the last `guard propose` gave for this rule, or else its earlier one."""
    path = _proposal_path(root, rule)
    if not path.is_file():
        if rule.approved_guard:
            return rule.approved_guard.guard
        step = f"Run `sca guard propose {rule.rule_id}`, or give --file."
        raise ScaError("guard_missing", f"No guard has been proposed for {rule.rule_id}.", step)
    return read_guard(path)


def _remember(root: Root, rule: Rule, guard: Guard | None) -> None:
    path = _proposal_path(root, rule)
    with root.lock("guards"):
        if guard is None:
            path.unlink(missing_ok=True)
        else:
            root.make(path.parent)
            durable.write(path, msgspec.json.format(msgspec.json.encode(guard.public())) + b"\n")


def _choose_route(
    loop: CallLoop, said_in: list[Entry], others: Iterable[Entry]
) -> tuple[Route, set[str]]:
    """The route that may see the most of the rule's sessions, and the records that it may see."""
    entries = {entry.id: entry for entry in (*said_in, *others)}.values()
    waiting: list[Setback] = []
    if groups := loop.routes(entries, waiting):
        route, own = max(groups, key=lambda g: (sum(e in g[1] for e in said_in), len(g[1])))
        return route, {entry.id for entry in own}
    if named := loop.router.named():
        return named, set()
    for each in waiting:
        raise ScaError(each.code, each.reason, each.next_step)
    message = "The rule's project has no recent session, so there is no host to ask."
    raise ScaError("agent_missing", message, "Name one with --agent.")


def _shown_calls(session: PastSession, path: str, withheld: Withheld) -> Iterator[TimedCall]:
    """The calls of one file, without those that are withheld."""
    calls, is_excluded = [c for c in session.calls if c.path == path], withheld.folder_test()
    with suppress(ScaError):
        is_withheld = calls and withheld and withheld_lines(Path(path), session.host, withheld)
        for call in calls:
            folders = (call.past.call.cwd, *(edit.path for edit in call.past.call.edits))
            if not (is_withheld and (is_withheld(call.line) or any(map(is_excluded, folders)))):
                yield call


def _quotes(
    root: Root,
    candidates: Iterable[tuple[str, str]],
    calls: dict[str, list[TimedCall]],
    withheld: Withheld,
) -> Iterator[Quote]:
    passed_over = set(withheld.message_keys)
    for record_id, candidate_id in candidates:
        for candidate in store.load(root, record_id).candidates:
            for source in candidate.sources if candidate.id == candidate_id else ():
                if source.key not in passed_over:
                    passed_over.add(source.key)
                    yield Quote(source.quote, source.at.timestamp(), calls.get(record_id, ()))


def propose_guard(
    catalog: Catalog, settings: Settings, rule: Rule, since: float = MONTH
) -> Proposed:
    """Ask for a guard for this rule, and back-test it. Raise `ScaError` if the call fails."""
    root, exclusion = catalog.root, Exclusion(settings.exclude)
    history = read_history(catalog, settings, reach_of(check_active(rule)), since)
    members = [
        (entry, mention)
        for entry, mention in lesson_of(catalog, rule).live()
        if not exclusion.covers(*catalog.projects.folders_of(entry))
    ]
    said_in = [entry for entry, _ in members]
    start_logging(root, to_stderr=False)
    loop = CallLoop(root, settings, Router(root, settings), Tally())
    route, allowed = _choose_route(loop, said_in, history.entries.values())
    withheld, calls = withheld_in(root, settings.exclude), {}
    for session in history.sessions:
        # A subagent's calls are left out, since its provider may differ.
        if (entry := history.entries.get((session.host, session.id))) and entry.id in allowed:
            own = (c for file in entry.files for c in _shown_calls(session, file[0], withheld))
            calls[entry.id] = sorted(own, key=lambda call: call.at)
    candidates = [(entry.id, mention.id) for entry, mention in members if entry.id in allowed]
    packet = guard_packet(
        rule.wording.full_text,
        list(_quotes(root, candidates, calls, withheld)),
        [call for own in calls.values() for call in own],
        history.top_of,
    )
    call = Call(packet, lambda data, usage: accept_proposal(data))
    answer = loop.ask(route, call)
    if answer is None:
        message = f"No call was made: {loop.tally.stopped_by or 'the agent'} stopped it."
        raise ScaError("interrupted", message, "Raise that cap, or run `sca doctor`.")
    _remember(root, rule, answer.guard)
    corrections = corrections_of(catalog, rule)
    trial = trial_on(history, answer.guard, corrections) if answer.guard else None
    return Proposed(trial, mask(answer.explanation), loop.tally.model_calls, loop.tally.usage)

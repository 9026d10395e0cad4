"""Asks a model for a rule's guard, and back-tests the answer. Nothing is enabled."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

import skills
from hosts.agent import Agent, Usage
from hosts.errors import ScaError
from pipeline.analysis.guard.answer import GuardProposal, accept_proposal
from pipeline.analysis.guard.packet import GuardPacket, Quote, guard_packet
from pipeline.base import durable
from pipeline.base.secrets import mask
from pipeline.decisions.guarding import check_active
from pipeline.guards.backtest import TimedCall
from pipeline.guards.checks import read_guard
from pipeline.sessions.exclusion import Exclusion
from pipeline.sessions.withheld import Withheld, withheld_in
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root
from runner.agents import call_folder, choose_agents
from runner.drain.budget import Budget
from runner.drain.caller import Attempt, Caller, Task
from runner.drain.report import Report
from runner.guards.history import read_history
from runner.guards.shown_calls import shown_calls
from runner.guards.trial import MONTH, Trial, corrections_of, lesson_of, reach_of, trial_on
from runner.logs import start_logging
from runner.routing import Route, router_for
from runner.settings import Settings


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


def _choose_agent(
    root: Root, settings: Settings, said_in: list[Entry], others: Iterable[Entry]
) -> tuple[Agent, set[str]]:
    """The agent that may see the most of the rule's sessions, and the records that it may see."""
    router, waiting = router_for(root, settings), None
    routes: dict[str, Route] = {}
    for entry in {entry.id: entry for entry in (*said_in, *others)}.values():
        try:
            routes[entry.id] = router.route(entry)
        except ScaError as error:
            waiting = waiting or error
    if not routes:
        return _named_agent(settings, waiting), set()
    sessions = Counter(route.destination for route in routes.values())
    quotes = Counter(routes[entry.id].destination for entry in said_in if entry.id in routes)
    best = max(sessions, key=lambda destination: (quotes[destination], sessions[destination]))
    allowed = {name: route for name, route in routes.items() if route.destination == best}
    return next(iter(allowed.values())).agent, set(allowed)


def _named_agent(settings: Settings, waiting: ScaError | None) -> Agent:
    """With no session to go by, only an agent that the user has named is asked."""
    if settings.agent_command or settings.agent != "auto":
        return next(iter(choose_agents(settings).values()))
    message = "The rule's project has no recent session, so there is no host to ask."
    raise waiting or ScaError("agent_missing", message, "Name one with --agent.")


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


def ask_for_guard(
    root: Root, settings: Settings, packet: GuardPacket, attempt: Attempt
) -> GuardProposal:
    """One model call, and one more if its answer is refused."""
    start_logging(root, to_stderr=False)
    report = Report()
    caller = Caller(root, settings.timeout, Budget(settings, report), report)
    with call_folder(root) as folder:
        path = folder / "packet.json"
        path.write_text(packet.model_dump_json(), "utf-8")
        task = Task(
            skills.read("guard.md"),
            packet.submission_schema,
            packet.prompt(),
            path,
            lambda answer, _: accept_proposal(answer),
        )
        try:
            return caller.complete(task, attempt)
        except (ScaError, OSError) as error:
            raise caller.blame(error, attempt)[0] from None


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
    agent, allowed = _choose_agent(root, settings, said_in, history.entries.values())
    withheld = withheld_in(root, settings.exclude)
    calls = shown_calls(history, allowed, withheld)
    candidates = [(entry.id, mention.id) for entry, mention in members if entry.id in allowed]
    packet = guard_packet(
        rule.wording.full_text,
        list(_quotes(root, candidates, calls, withheld)),
        [call for own in calls.values() for call in own],
        history.top_of,
    )
    attempt = Attempt(agent)
    answer = ask_for_guard(root, settings, packet, attempt)
    _remember(root, rule, answer.guard)
    corrections = corrections_of(catalog, rule)
    trial = trial_on(history, answer.guard, corrections) if answer.guard else None
    return Proposed(trial, mask(answer.explanation), attempt.calls, attempt.usage)

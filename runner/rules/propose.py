"""Asks a model for rules' guards, and back-tests the answers. Nothing is enabled."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from hosts.base.agent import inert_json
from hosts.base.errors import ScaError
from pipeline.analysis.proposal.activity import Activity, deeds_in
from pipeline.analysis.proposal.answer import GuardProposal, LoneProposal, accepted_proposals
from pipeline.analysis.proposal.packet import GuardPacket, Subject, back_test_report, guard_packet
from pipeline.base.secrets import mask
from pipeline.decisions.lessons import readable_rules
from pipeline.decisions.review import find_candidate
from pipeline.decisions.rules import check_active
from pipeline.guards.backtest import MOST_REMINDERS, BackTest
from pipeline.guards.stream import PastEvent
from pipeline.sessions.exclusion import included
from pipeline.sessions.session import withheld_lines
from pipeline.sessions.withheld import Withheld, withheld_in
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.ledger import Rule
from runner.base.settings import Settings
from runner.model.call import Call
from runner.model.loop import CallLoop
from runner.model.routing import Route
from runner.model.tally import Setback
from runner.rules.history import PastSessions, past_sessions
from runner.rules.proposals import remember
from runner.rules.trial import Trial, lesson_of, reach_of, run_trials, said_at

RULES_IN_A_CALL = 10
_TOO_MANY_REMINDERS = "With it, the agent would get more than two reminders in an average turn."
_QUIET_SHARE = 0.2
"""The largest share of turns in which a reminder may fire before a revision is requested."""


@dataclass
class Proposed:
    rule_id: str
    trial: Trial | None
    """None if no guard fits the rule."""
    explanation: str
    """The model's own words."""
    is_final: bool = False

    def public(self) -> dict[str, object]:
        tried = self.trial.public() if self.trial else {"guard": None}
        return {"rule_id": self.rule_id, **tried, "explanation": self.explanation}


def activity_in(history: PastSessions, allowed: Collection[str], withheld: Withheld) -> Activity:
    """Return the agent's activity in the sessions in `allowed`, minus any that is `withheld`.

    A subagent's calls are left out, since its provider may differ.
    """
    is_excluded = withheld.folder_test()

    def may_be_shown(host: str, events: list[PastEvent]) -> Iterator[PastEvent]:
        is_withheld = cache(lambda path: withheld_lines(Path(path), host, withheld))
        with suppress(ScaError):
            for event in (each for each in events if not each.agent_id):
                edited = (edit.path for edit in event.past.call.edits) if event.past else ()
                is_private = withheld and (
                    is_withheld(event.path)(event.line)
                    or any(map(is_excluded, (event.cwd, *edited)))
                )
                if not is_private:
                    yield event

    own = [each for each in history.sessions if each.entry.id in allowed]
    return Activity(
        {
            each.session_id: list(deeds_in(may_be_shown(each.entry.host, events), history.top_of))
            for each, events in zip(own, history.streams(own), strict=True)
        }
    )


def _could_be_better(result: BackTest) -> bool:
    is_loud = result.interruptions or result.turns_acted_in > _QUIET_SHARE * result.turns
    return bool(result.turns and (is_loud or result.corrections_preceded < result.corrections))


@dataclass
class Proposer:
    """Proposes guards for the rules of one project."""

    loop: CallLoop
    route: Route
    history: PastSessions
    activity: Activity
    max_bytes: int
    in_force: Sequence[Trial] = ()
    """The project's other guards, which count towards the limit on interruptions."""
    proposed: list[Proposed] = field(default_factory=list)

    def propose(self, subjects: Sequence[Subject]) -> None:
        """Add to `proposed` until the budget ends. Raise if a call other than a revision fails."""
        calls = math.ceil(len(subjects) / RULES_IN_A_CALL)
        try:
            for number in range(calls):
                self._ask_about(subjects[number::calls])
        finally:
            self._soften()
            self._thin_out()

    def _ask(self, packet: GuardPacket, subjects: Sequence[Subject]) -> dict[str, Proposed]:
        call = Call(
            packet,
            lambda data, _: accepted_proposals(data, packet.rules),
            self.history.project or "all projects",
        )
        answers, found = self.loop.ask(self.route, call), {}
        for name, subject in zip(packet.rules, subjects, strict=True):
            # A rule missing from a first answer has no guard. In a revision, it is unchanged.
            absent = None if packet.back_tests else GuardProposal(guard=None)
            if answers is not None and (answer := answers.get(name, absent)):
                about = subject.rule_id, subject.folder, subject.sayings
                trial = Trial(answer.guard, *about) if answer.guard else None
                found[name] = Proposed(
                    subject.rule_id,
                    trial,
                    mask(answer.explanation),
                    isinstance(answer, LoneProposal),
                )
        if trials := [each.trial for each in found.values() if each.trial]:
            run_trials(self.history, trials)
        return found

    def _ask_about(self, subjects: Sequence[Subject]) -> None:
        packet = guard_packet(subjects, self.activity, self.max_bytes)
        found = self._ask(packet, subjects)
        trials = {
            name: each.trial for name, each in found.items() if each.trial and not each.is_final
        }
        if any(_could_be_better(each.back_test) for each in trials.values()):
            packet.back_tests = [
                f"\n{name} {inert_json(each.guard.public())}\n"
                + back_test_report(subject, each.back_test, each.missed, self.activity)
                for name, subject in zip(packet.rules, subjects, strict=True)
                if (each := trials.get(name))
            ]
            # If the revision fails, the first answer still stands.
            with suppress(ScaError):
                found |= self._ask(packet, subjects)
        self.proposed += found.values()

    def _soften(self) -> None:
        """Turn the most interrupting guards into reminders until the total is within the limit."""
        trials = [each.trial for each in self.proposed if each.trial]
        while loud := [each for each in trials if each.back_test.interruptions]:
            if not run_trials(self.history, [*self.in_force, *trials]).interrupts_too_often:
                return
            most = max(loud, key=lambda each: each.back_test.interruptions)
            alone = [each for each in loud if each.back_test.interrupts_too_often]
            for each in alone or [most]:
                each.guard = each.guard.with_action("remind")
            run_trials(self.history, alone or [most])

    def _thin_out(self) -> None:
        """Drop proposed reminders until the total per turn is within `MOST_REMINDERS`.

        Those that catch the fewest user corrections per reminder go first.
        """
        trials = [each.trial for each in self.proposed if each.trial]
        if not (own := [each for each in trials if each.back_test.reminders]):
            return
        together = run_trials(self.history, [*self.in_force, *trials])
        excess = together.reminders - MOST_REMINDERS * together.turns
        own.sort(key=lambda e: -e.back_test.corrections_preceded / e.back_test.reminders)
        while excess > 0 and own:
            dropped = own.pop()
            excess -= dropped.back_test.reminders
            proposed = next(each for each in self.proposed if each.trial is dropped)
            proposed.trial, proposed.explanation = None, _TOO_MANY_REMINDERS


def _choose_route(
    loop: CallLoop, said_in: list[Entry], others: Iterable[Entry]
) -> tuple[Route, set[str]]:
    """Pick the provider that may receive the most sessions in `said_in`, then the most overall.

    Return its route, and the ids of the records that may be sent to it.
    """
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


def _subject(catalog: Catalog, rule: Rule, allowed: Collection[str], withheld: Withheld) -> Subject:
    sayings, quotes = said_at(catalog, rule), {}
    by_time = {(each.session_id, each.at): each for each in sayings}
    for entry, mention in lesson_of(catalog, rule).live():
        if entry.id in allowed:
            for source in find_candidate(store.load(catalog.root, entry.id), mention.id).sources:
                said = by_time.get((entry.session_id, source.at.timestamp()))
                if said and source.key not in withheld.message_keys:
                    quotes[source.key] = said, source.quote
    text, folder = rule.wording.full_text, rule.wording.folder or ""
    return Subject(rule.rule_id, text, folder, sayings, list(quotes.values()))


def propose_guards(
    catalog: Catalog, settings: Settings, loop: CallLoop, rules: Sequence[Rule], since: float
) -> Iterator[Proposed]:
    """Ask for these rules' guards, one project at a time. Raise `ScaError` if a call fails."""
    root, by_reach = catalog.root, defaultdict(list)
    for rule in rules:
        by_reach[reach_of(check_active(rule))].append(rule)
    withheld, names = withheld_in(root, settings.exclude), {rule.rule_id for rule in rules}
    guarded = [each for each in readable_rules(catalog) if each.rule_id not in names]
    for project, own in by_reach.items():
        history = past_sessions(catalog, settings, project, since)
        members = (entry for rule in own for entry, _ in lesson_of(catalog, rule).live())
        said_in = included(catalog, members, settings.exclude)
        route, allowed = _choose_route(loop, said_in, (each.entry for each in history.sessions))
        others = [
            Trial(rule.guard, rule.rule_id, rule.wording.folder or "")
            for rule in guarded
            if rule.guard and reach_of(rule) in (None, project)
        ]
        activity = activity_in(history, allowed, withheld)
        proposer = Proposer(loop, route, history, activity, settings.max_bytes, others)
        try:
            proposer.propose([_subject(catalog, rule, allowed, withheld) for rule in own])
        finally:
            # Save the proposals received so far, even if a later call failed.
            by_id = {rule.rule_id: rule for rule in own}
            for each in proposer.proposed:
                remember(root, by_id[each.rule_id], each.trial.guard if each.trial else None)
        yield from proposer.proposed


def propose_guard(
    catalog: Catalog, settings: Settings, loop: CallLoop, rule: Rule, since: float
) -> Proposed:
    if proposed := list(propose_guards(catalog, settings, loop, [rule], since)):
        return proposed[0]
    message = f"No call was made: {loop.tally.stopped_by or 'the agent'} stopped it."
    raise ScaError("interrupted", message, "Raise that cap, or run `sca doctor`.")

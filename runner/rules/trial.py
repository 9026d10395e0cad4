"""Tries guards on the user's history."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hosts.base.calls import ToolCall
from pipeline.base.git import branch_at, top_of
from pipeline.decisions.lessons import Lesson, gather
from pipeline.guards.backtest import BackTest, SaidAt, back_test, is_reached
from pipeline.guards.bash.words import TooComplex
from pipeline.guards.checks import compiled
from pipeline.guards.matcher import Checkout, Matcher
from pipeline.guards.patterns import CallParser, is_inside
from pipeline.guards.plain_words import describe
from pipeline.guards.session_state import Caller, SessionState
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule
from runner.base.settings import Settings
from runner.rules.history import PastSessions, past_sessions

_DAY = 24 * 3600.0
MONTH = 30 * _DAY
EXAMPLES = 10


@dataclass
class Trial:
    """A guard and its back-test results, which the user is shown before approving it."""

    guard: Guard
    rule_id: str = "guard"
    folder: str = ""
    sayings: Sequence[SaidAt] = ()
    back_test: BackTest = field(default_factory=BackTest)
    missed: Sequence[SaidAt] = ()
    """The times the user stated the rule, in replayed sessions, when the guard did not fire."""

    @classmethod
    def of(cls, catalog: Catalog, rule: Rule, guard: Guard) -> "Trial":
        return cls(guard, rule.rule_id, rule.wording.folder or "", said_at(catalog, rule))

    def public(self) -> dict[str, object]:
        own = {"guard": self.guard.public(), "description": describe(self.guard)}
        return own | vars(self.back_test)


def reach_of(rule: Rule) -> str | None:
    """Return the project in which a rule's guard applies, or None for all projects."""
    return None if rule.wording.scope == "user" else rule.project


def lesson_of(catalog: Catalog, rule: Rule) -> Lesson:
    return gather(catalog.entries(), [rule])[rule.lesson_id]


def said_at(catalog: Catalog, rule: Rule) -> list[SaidAt]:
    """List the times the user stated a rule, each as a correction or an advance instruction.

    The form is `unknown` for a message that per-session analysis has not covered.
    """
    found = []
    for key, (record_id, at) in lesson_of(catalog, rule).messages().items():
        if entry := catalog.get(record_id):
            said = SaidAt(entry.session_id, at, "advance" if key in entry.keys else "unknown")
            found.append(said._replace(form="correction") if key in entry.episode_keys else said)
    return found


def window_for(catalog: Catalog, rules: Iterable[Rule]) -> float:
    """The last month, or as far back as the user has been saying these rules, in seconds."""
    said = (each.at for rule in rules for each in said_at(catalog, rule))
    return max([MONTH, *(time.time() - at + _DAY for at in said)])


def run_trials(
    history: PastSessions, trials: Sequence[Trial], examples: int = EXAMPLES
) -> BackTest:
    """Set each trial's `back_test` in one replay. Return the back-test of all guards together."""
    replayed = history.replay([compiled(e.guard, e.rule_id, folder=e.folder) for e in trials])
    unread = [f"{path} could not be read." for path in sorted(history.unreadable)]
    by_id = {each.session_id: each for each in replayed}
    for each in trials:
        known = (said for said in each.sayings if said.session_id in by_id)
        each.missed = [e for e in known if not is_reached(e, by_id[e.session_id], {each.rule_id})]
        each.back_test = back_test(replayed, {each.rule_id}, each.sayings, examples)
        each.back_test.warnings += unread
    return back_test(replayed, {each.rule_id for each in trials}, examples=0)


def try_guard(
    catalog: Catalog, settings: Settings, rule: Rule, guard: Guard, since: float = MONTH
) -> Trial:
    trial = Trial.of(catalog, rule, guard)
    compiled(guard)
    run_trials(past_sessions(catalog, settings, reach_of(rule), since), [trial])
    return trial


def matches_command(trial: Trial, command: str, cwd: Path) -> bool:
    """Whether the guard would match a turn in `cwd` that runs only this shell command."""
    guards, top = [compiled(trial.guard, folder=trial.folder)], top_of(str(cwd)) or str(cwd)
    checkouts = [Checkout(top, branch_at(top), guards)]
    matcher = Matcher(
        SessionState(), lambda path: checkouts * is_inside(path, top), lambda *_: False
    )
    try:
        actions = CallParser(guards).actions_of(ToolCall(str(cwd), command))
    except TooComplex:
        return False
    chances = matcher.call(Caller(), actions, str) + matcher.finish(Caller())
    return any(each.matches for each in chances)

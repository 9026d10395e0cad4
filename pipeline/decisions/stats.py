"""Counts corrections by week and project, and before and after each rule took effect."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from math import ceil
from typing import Literal, get_args

from pipeline.decisions.lessons import Lesson
from pipeline.storage.entries import Entry
from pipeline.storage.ledger import Rule

RuleState = Literal["came_back", "too_early", "holding"]
"""Worst first."""

ENOUGH_SESSIONS = 5
_REPEATS_EXPECTED = 3
"""If the earlier rate predicts this many repeats, chance gives none about one time in twenty."""


@dataclass(frozen=True)
class Count:
    corrections: int
    sessions: int

    @property
    def rate(self) -> float | None:
        return self.corrections / self.sessions if self.sessions else None


@dataclass(frozen=True)
class Week(Count):
    week: date
    """Its Monday, in UTC."""


@dataclass(frozen=True)
class Project(Count):
    project: str


@dataclass(frozen=True)
class Effect:
    rule_id: str
    title: str
    project: str | None
    """None for a rule that holds in every project."""
    since: datetime
    applied: bool
    before: Count
    after: Count
    too_early: bool
    """There are fewer than `ENOUGH_SESSIONS` later sessions. `state` is the better guide."""
    unanalysed: int
    verdict: str
    lesson_id: str = ""
    state: RuleState = "too_early"
    sessions_needed: int | None = None
    """More sessions without a repeat, until it is holding. None if there is no such number."""


@dataclass(frozen=True)
class Stats:
    weeks: list[Week]
    projects: list[Project]
    rules: list[Effect]
    unanalysed: int


def _unanalysed(entries: Iterable[Entry]) -> int:
    return sum(entry.status != "completed" for entry in entries)


def _verdict(after: Count, state: RuleState, needed: int | None) -> str:
    repeats = {0: "no repeat", 1: "1 repeat"}.get(after.corrections, f"{after.corrections} repeats")
    seen = f"{repeats} in {after.sessions} later session" + "s" * (after.sessions != 1)
    if state != "too_early":
        return seen
    return f"too early: {seen}, and " + (f"{needed} more needed" if needed else "no earlier rate")


class _Sessions:
    """The sessions of one project or of all, sorted so that each rule counts them by bisection.

    A session that runs across a moment counts on both sides of it.
    """

    def __init__(self, entries: list[Entry]) -> None:
        self.unanalysed = _unanalysed(entries)
        spans = [(entry.span, entry.checked_against) for entry in entries if entry.span]
        self._starts = sorted(start for (start, _), _ in spans)
        # Under None are the sessions that were checked against every rule.
        self._ends: dict[str | None, list[float]] = defaultdict(list)
        for (_, end), lesson_ids in sorted(spans, key=lambda each: each[0][1]):
            for lesson_id in [None] if lesson_ids is None else lesson_ids:
                self._ends[lesson_id].append(end)

    def before(self, moment: float) -> int:
        return bisect_left(self._starts, moment)

    def after(self, moment: float, lesson: Lesson) -> int:
        """A session that was not checked against the lesson counts only if it repeats it."""
        ends = self._ends[None], self._ends[lesson.id]
        unchecked = {
            entry.id
            for entry, mention in lesson.members
            if not entry.was_checked_against(lesson.id)
            and any(at >= moment for _, at in mention.messages)
        }
        return sum(len(each) - bisect_left(each, moment) for each in ends) + len(unchecked)


def _judge(before: Count, after: Count) -> tuple[RuleState, int | None]:
    """The rule's state, and the sessions that it still needs."""
    if after.corrections:
        return "came_back", None
    if not before.corrections:
        return "too_early", None
    needed = ceil(_REPEATS_EXPECTED * before.sessions / before.corrections) - after.sessions
    return ("too_early", needed) if needed > 0 else ("holding", None)


def _effect(rule: Rule, lesson: Lesson, sessions: _Sessions) -> Effect:
    since = rule.applied_at or rule.history[0].at
    moment = since.timestamp()
    said = [at for _, at in lesson.messages(retired=True).values()]
    before = Count(sum(at < moment for at in said), sessions.before(moment))
    after = Count(sum(at >= moment for at in said), sessions.after(moment, lesson))
    state, needed = _judge(before, after)
    return Effect(
        rule_id=rule.rule_id,
        title=rule.wording.title,
        project=None if lesson.is_user_wide else rule.project,
        since=since,
        applied=rule.applied_at is not None or rule.wording.scope == "local",
        before=before,
        after=after,
        too_early=after.sessions < ENOUGH_SESSIONS,
        unanalysed=sessions.unanalysed,
        verdict=_verdict(after, state, needed),
        lesson_id=lesson.id,
        state=state,
        sessions_needed=needed,
    )


def _worst_first(effect: Effect) -> tuple[int, int, float]:
    """Among rules with as many repeats, those that were said most often before come first."""
    rank = get_args(RuleState).index(effect.state)
    return rank, -effect.after.corrections, -(effect.before.rate or 0)


def _weeks(entries: list[Entry]) -> list[Week]:
    corrections: Counter[int] = Counter()
    sessions: Counter[int] = Counter()
    for entry in entries:
        # Day 1 was a Monday.
        mondays = [(day - (day - 1) % 7, count) for day, count in entry.days]
        sessions.update({monday for monday, _ in mondays})
        for monday, count in mondays:
            corrections[monday] += count
    return [
        Week(corrections[day], sessions[day], date.fromordinal(day)) for day in sorted(sessions)
    ]


def measure(projects: dict[str, list[Entry]], lessons: Iterable[Lesson], only: str | None) -> Stats:
    """The statistics of one project, or with None of all."""
    shown = projects if only is None else {only: projects.get(only, [])}
    everywhere = _Sessions([entry for entries in projects.values() for entry in entries])
    within = defaultdict(lambda: _Sessions([]), {k: _Sessions(v) for k, v in shown.items()})
    effects = [
        _effect(rule, lesson, everywhere if lesson.is_user_wide else within[only or rule.project])
        for lesson in lessons
        if (rule := lesson.rule) and rule.status == "active" and rule.holds_in(only or rule.project)
    ]
    effects.sort(key=_worst_first)
    # A recap counts no corrections, so a session that only a recap has read has no `days`.
    totals = [
        Project(
            sum(n for e in entries for _, n in e.days), sum(bool(e.days) for e in entries), name
        )
        for name, entries in shown.items()
    ]
    totals = sorted((p for p in totals if p.sessions), key=lambda p: (-p.sessions, p.project))
    entries = [entry for each in shown.values() for entry in each]
    return Stats(_weeks(entries), totals, effects, _unanalysed(entries))

"""Counts corrections by week and project, and before and after each rule took effect."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from pipeline.decisions.lessons import Lesson
from pipeline.storage.entries import Entry
from pipeline.storage.ledger import Rule

ENOUGH_SESSIONS = 5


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
    unanalysed: int
    verdict: str


@dataclass(frozen=True)
class Stats:
    weeks: list[Week]
    projects: list[Project]
    rules: list[Effect]
    unanalysed: int


def _unanalysed(entries: Iterable[Entry]) -> int:
    return sum(entry.status != "completed" for entry in entries)


def _verdict(after: Count) -> str:
    repeats = {0: "no repeat", 1: "1 repeat"}.get(after.corrections, f"{after.corrections} repeats")
    seen = f"{repeats} in {after.sessions} later session" + "s" * (after.sessions != 1)
    if after.sessions < ENOUGH_SESSIONS:
        return f"too early: {seen}, and {ENOUGH_SESSIONS} are needed"
    return seen


def _effect(rule: Rule, lesson: Lesson, entries: list[Entry]) -> Effect:
    since = rule.applied_at or rule.history[0].at
    moment = since.timestamp()
    # A session that runs across the moment counts on both sides.
    spans = [entry.span for entry in entries if entry.span]
    inside = {entry.id for entry in entries}
    said = [at for record, at in lesson.messages(retired=True).values() if record in inside]
    before = Count(sum(at < moment for at in said), sum(first < moment for first, _ in spans))
    after = Count(sum(at >= moment for at in said), sum(last >= moment for _, last in spans))
    return Effect(
        rule_id=rule.rule_id,
        title=rule.wording.title,
        project=None if lesson.is_user_wide else rule.project,
        since=since,
        applied=rule.applied_at is not None,
        before=before,
        after=after,
        too_early=after.sessions < ENOUGH_SESSIONS,
        unanalysed=_unanalysed(entries),
        verdict=_verdict(after),
    )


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
    everything = [entry for entries in projects.values() for entry in entries]
    shown = projects if only is None else {only: projects.get(only, [])}
    effects = [
        _effect(rule, lesson, everything if lesson.is_user_wide else projects.get(rule.project, []))
        for lesson in lessons
        if (rule := lesson.rule) and rule.status == "active" and rule.holds_in(only or rule.project)
    ]
    totals = [
        Project(
            sum(n for e in entries for _, n in e.days), sum(bool(e.span) for e in entries), name
        )
        for name, entries in shown.items()
    ]
    totals = sorted((p for p in totals if p.sessions), key=lambda p: (-p.sessions, p.project))
    entries = [entry for each in shown.values() for entry in each]
    return Stats(_weeks(entries), totals, effects, _unanalysed(entries))

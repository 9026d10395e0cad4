"""Counts corrections by week and project, and before and after each rule took effect."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from math import ceil
from typing import Literal, get_args

from pipeline.decisions.conduct import AfterRefusal, Chances, Conduct, after_refusals, kept_in
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.trend import Failures, Trend, trend_of
from pipeline.storage.entries import Entry
from pipeline.storage.ledger import Rule

RuleState = Literal["came_back", "too_early", "holding"]
"""Worst first."""

ENOUGH_SESSIONS = 5
_REPEATS_EXPECTED = 3
"""A rule is "holding" once its earlier rate predicts this many repeats and none has occurred.
If the rule had no effect, that would happen by chance about one time in twenty."""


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
    """The Monday on which the week starts, in UTC."""


@dataclass(frozen=True)
class Project(Count):
    project: str


@dataclass
class RuleWeek:
    week: date
    said: int = 0
    chances: int = 0
    kept: int = 0


@dataclass(frozen=True)
class Effect:
    rule_id: str
    title: str
    project: str | None
    """None for a rule that applies to every project."""
    since: datetime
    applied: bool
    before: Count
    after: Count
    too_early: bool
    """There are fewer than `ENOUGH_SESSIONS` later sessions. `trend` is the better guide."""
    unanalysed: int
    verdict: str
    lesson_id: str = ""
    state: RuleState = "too_early"
    sessions_needed: int | None = None
    """How many more repeat-free sessions make `state` "holding". None if not applicable."""
    trend: Trend = "unknown"
    trend_rests_on: Literal["conduct", "sayings"] = "sayings"
    sessions_with_it: tuple[int, int] = (0, 0)
    """How many sessions the user stated the rule in, before and after it took effect."""
    conduct: Conduct | None = None
    """How often the agent obeyed the rule. None without a guard that can detect violations."""
    topic_only: bool = False
    after_refusal: AfterRefusal | None = None
    by_week: Sequence[RuleWeek] = ()

    @property
    def needs_attention(self) -> bool:
        is_broken = self.conduct and self.conduct.after.is_often_broken
        is_said = self.after.corrections and self.trend != "better"
        return bool(self.trend == "worse" or is_broken or is_said)


@dataclass(frozen=True)
class Stats:
    weeks: list[Week]
    projects: list[Project]
    rules: list[Effect]
    unanalysed: int
    unread: int
    """How many of the unanalysed sessions have not been read by `sca recap` either."""


def _unanalysed(entries: Iterable[Entry]) -> int:
    return sum(entry.status != "completed" for entry in entries)


def _verdict(after: Count, state: RuleState, needed: int | None) -> str:
    repeats = {0: "no repeat", 1: "1 repeat"}.get(after.corrections, f"{after.corrections} repeats")
    seen = f"{repeats} in {after.sessions} later session" + "s" * (after.sessions != 1)
    if state != "too_early":
        return seen
    return f"too early: {seen}, and " + (f"{needed} more needed" if needed else "no earlier rate")


class _Sessions:
    """Session start and end times, sorted for counting the sessions before or after a moment.

    A session that spans the moment counts as both before and after.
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
        """Count the sessions that ended at or after `moment`.

        A session analysed without showing the model this lesson counts only if it has a repeat.
        """
        ends = self._ends[None], self._ends[lesson.id]
        unchecked = {
            entry.id
            for entry, mention in lesson.members
            if not entry.was_checked_against(lesson.id)
            and any(at >= moment for _, at in mention.messages)
        }
        return sum(len(each) - bisect_left(each, moment) for each in ends) + len(unchecked)


def _judge(before: Count, after: Count) -> tuple[RuleState, int | None]:
    """Return the rule's state, and how many more repeat-free sessions would make it "holding"."""
    if after.corrections:
        return "came_back", None
    if not before.corrections:
        return "too_early", None
    needed = ceil(_REPEATS_EXPECTED * before.sessions / before.corrections) - after.sessions
    return ("too_early", needed) if needed > 0 else ("holding", None)


def took_effect(rule: Rule) -> datetime:
    return rule.applied_at or rule.history[0].at


def _by_week(said: Iterable[float], chances: Chances) -> list[RuleWeek]:
    weeks: dict[date, RuleWeek] = {}
    for at, outcome in (*((at, "said") for at in said), *chances):
        day = datetime.fromtimestamp(at, UTC).date()
        monday = day - timedelta(day.weekday())
        week = weeks.setdefault(monday, RuleWeek(monday))
        week.said += outcome == "said"
        week.chances += outcome in ("kept", "broken")
        week.kept += outcome == "kept"
    return [weeks[monday] for monday in sorted(weeks)]


def _with_trend(effect: Effect, rule: Rule, lesson: Lesson, chances: Chances) -> Effect:
    """Return `effect` with its trend and the related fields filled in.

    The trend compares the guard's violation rates if there is data both before and after the rule
    took effect. Otherwise it compares the share of sessions in which the user stated the rule.
    """
    moment, messages = effect.since.timestamp(), lesson.messages(retired=True).values()
    sides = [{record for record, at in messages if (at >= moment) == late} for late in (0, 1)]
    totals = effect.before.sessions, effect.after.sessions
    said = [
        Failures(len(own), max(total, len(own))) for own, total in zip(sides, totals, strict=True)
    ]
    trend = trend_of(*said)
    # Zero repeats means "same" only if the earlier rate predicted enough repeats to tell.
    trend = "unknown" if trend == "same" and effect.state == "too_early" else trend
    is_scored = bool(rule.guard and not rule.guard.is_topic)
    conduct = Conduct(kept_in(chances, end=moment), kept_in(chances, moment)) if is_scored else None
    effect = replace(
        effect,
        trend=trend,
        sessions_with_it=(len(sides[0]), len(sides[1])),
        conduct=conduct,
        topic_only=bool(rule.guard) and not is_scored,
        after_refusal=after_refusals(chances) if rule.guard else None,
        by_week=_by_week((at for _, at in messages), chances if is_scored else ()),
    )
    if not (conduct and conduct.before.chances and conduct.after.chances):
        return effect
    broken = (Failures(each.broken, each.chances) for each in (conduct.before, conduct.after))
    return replace(effect, trend=trend_of(*broken), trend_rests_on="conduct")


def _effect(rule: Rule, lesson: Lesson, sessions: _Sessions) -> Effect:
    since = took_effect(rule)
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


def _worst_first(effect: Effect) -> tuple[float, ...]:
    """Sort key: most urgent first, then most repeats, then highest rate before the rule."""
    urgency = effect.trend != "worse", not effect.needs_attention, effect.trend == "better"
    rank = get_args(RuleState).index(effect.state)
    return *urgency, rank, -effect.after.corrections, -(effect.before.rate or 0)


def _weeks(entries: list[Entry]) -> list[Week]:
    corrections: Counter[int] = Counter()
    sessions: Counter[int] = Counter()
    for entry in entries:
        # Days are date ordinals, and ordinal 1 is a Monday.
        mondays = [(day - (day - 1) % 7, count) for day, count in entry.days]
        sessions.update({monday for monday, _ in mondays})
        for monday, count in mondays:
            corrections[monday] += count
    return [
        Week(corrections[day], sessions[day], date.fromordinal(day)) for day in sorted(sessions)
    ]


def measure(
    projects: dict[str, list[Entry]],
    lessons: Iterable[Lesson],
    only: str | None,
    chances: Mapping[str, Chances],
) -> Stats:
    """Compute statistics for project `only`, or for all if None. `chances` is keyed by rule id."""
    shown = projects if only is None else {only: projects.get(only, [])}
    everywhere = _Sessions([entry for entries in projects.values() for entry in entries])
    within = defaultdict(lambda: _Sessions([]), {k: _Sessions(v) for k, v in shown.items()})
    effects = []
    for lesson in lessons:
        if (
            (rule := lesson.rule)
            and rule.status == "active"
            and rule.holds_in(only or rule.project)
        ):
            sessions = everywhere if lesson.is_user_wide else within[only or rule.project]
            effect = _effect(rule, lesson, sessions)
            effects.append(_with_trend(effect, rule, lesson, chances.get(rule.rule_id, ())))
    effects.sort(key=_worst_first)
    # `sca recap` counts no corrections, so sessions that only it has read have no `days`.
    totals = [
        Project(
            sum(n for e in entries for _, n in e.days), sum(bool(e.days) for e in entries), name
        )
        for name, entries in shown.items()
    ]
    totals = sorted((p for p in totals if p.sessions), key=lambda p: (-p.sessions, p.project))
    entries = [entry for each in shown.values() for entry in each]
    unread = _unanalysed(entry for entry in entries if not entry.recap_keys)
    return Stats(_weeks(entries), totals, effects, _unanalysed(entries), unread)

"""When a cron expression fires, with the meaning that Debian's cron gives it.

APScheduler's own crontab reader numbers weekdays from Monday, ANDs the two day fields and loses
runs around a clock change. So its triggers get plain lists of numbers and work on wall-clock
readings labelled UTC, where no hour is skipped or repeated. The real zone is applied afterwards.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from hosts.base.errors import ScaError

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d+))?", re.ASCII)

# An expression that never fires between these two dates is treated as never firing.
_SEARCH_START = datetime(2025, 1, 1, tzinfo=UTC)
_SEARCH_END = datetime(2200, 1, 1, tzinfo=UTC)
# Just over four years, so that the average sees every month and a leap day.
_WEEKS_AVERAGED = 209


@dataclass(frozen=True)
class _Field:
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()

    def values(self, text: str) -> set[int]:
        return {value for term in text.split(",") for value in self._range(term)}

    def _range(self, term: str) -> range:
        match = _TERM.fullmatch(term)
        if not match:
            raise ValueError(f"{self.name} {term!r} is not a value, a range or a step")
        step = int(match["step"] or 1)
        if step == 0:
            raise ValueError(f"{self.name} {term!r} has a step of 0")
        if not match["first"]:
            return range(self.low, self.high + 1, step)
        first = self._number(match["first"])
        if not match["last"]:
            return range(first, (self.high if match["step"] else first) + 1, step)
        last = self._number(match["last"])
        if match["last"] == "sun" and first > 0:
            last = 7
        if last < first:
            raise ValueError(f"{self.name} {term!r} runs backwards")
        return range(first, last + 1, step)

    def _number(self, word: str) -> int:
        if word in self.names:
            return self.low + self.names.index(word)
        if word.isdigit() and self.low <= int(word) <= self.high:
            return int(word)
        names = f" or {self.names[0]}-{self.names[-1]}" if self.names else ""
        raise ValueError(f"{self.name} {word!r} is not in {self.low}-{self.high}{names}")


class Schedule:
    """A five-field cron expression, or a macro such as `@daily`, read in one time zone.

    With no zone, the C library's local time is used. It alone understands every form of `TZ`.
    """

    def __init__(self, expression: str, zone: tzinfo | None = None) -> None:
        self.expression = expression
        self.zone = zone
        try:
            self._read(expression.strip().lower())
            self.next_after(_SEARCH_START)
        except ValueError as fault:
            step = "Give five fields, such as '30 22 * * *': minute, hour, day, month, weekday."
            message = f"Bad cron expression {expression!r}: {fault}."
            raise ScaError("cron_invalid", message, step) from None

    def next_after(self, moment: datetime) -> datetime:
        """The first firing later than `moment`, in the schedule's zone."""
        # Datetimes that share a zone compare by wall clock, which is wrong in a repeated hour.
        moment = moment.astimezone(UTC)
        local = datetime.fromtimestamp(moment.timestamp(), self.zone)
        # If the clock is about to go back (end of DST), earlier wall-clock times will recur, so
        # start the search that much earlier.
        setback = local.replace(fold=1).astimezone(UTC) - moment
        reading = local.replace(tzinfo=UTC) - setback
        ahead: list[datetime] = []
        while match := self._match_after(reading):
            firings = self._firings(match)
            ahead += [firing for firing in firings if firing > moment]
            if firings and firings[0] > moment:
                return min(ahead).astimezone(self.zone)
            reading = match
        raise ValueError("it never fires, because no such date or time exists")

    def is_due(self, last: datetime | None, now: datetime) -> bool:
        """Whether the schedule has fired after `last`, up to `now`. With no `last`, it is due."""
        now = now.astimezone(UTC)
        # If a wrong clock put `last` in the future, run now instead of waiting for that date.
        return last is None or last > now or self.next_after(last) <= now

    def runs_per_week(self, now: datetime) -> float:
        """The average number of firings in a week from `now` on, leaving clock changes aside."""
        reading = now.astimezone(self.zone).replace(hour=23, minute=59, tzinfo=UTC)
        end = reading + timedelta(weeks=_WEEKS_AVERAGED)
        days = 0
        while (match := self._match_after(reading)) and match <= end:
            days += 1
            reading = match.replace(hour=23, minute=59)
        return days * self._runs_per_day / _WEEKS_AVERAGED

    def _read(self, text: str) -> None:
        if text.startswith("@") and text not in _MACROS:
            raise ValueError(f"the macros are {', '.join(_MACROS)}")
        fields = _MACROS.get(text, text).split()
        if len(fields) != 5:
            raise ValueError(
                f"it needs 5 fields (minute, hour, day, month, weekday) and has {len(fields)}"
            )
        minute, hour, day, month, weekday = fields
        minutes = _Field("minute", 0, 59).values(minute)
        hours = _Field("hour", 0, 23).values(hour)
        days = _Field("day", 1, 31).values(day)
        months = _Field("month", 1, 12, _MONTHS).values(month)
        weekdays = _Field("weekday", 0, 7, _WEEKDAYS).values(weekday)

        times = {"minute": minutes, "hour": hours, "month": months}
        by_date = {"day": days}
        by_weekday = {"day_of_week": {(number - 1) % 7 for number in weekdays}}
        # cron looks only at a field's first character, so `*/2` counts as a star here too.
        if day.startswith("*") or weekday.startswith("*"):
            self._trigger = _trigger(times | by_date | by_weekday)
        else:
            self._trigger = _trigger(times | by_date, times | by_weekday)
        self._fixed_time = not (minute.startswith("*") or hour.startswith("*"))
        self._runs_per_day = len(minutes) * len(hours)

    def _match_after(self, reading: datetime) -> datetime | None:
        start = reading.replace(second=0, microsecond=0) + timedelta(minutes=1)
        match: datetime | None = self._trigger.get_next_fire_time(None, start)
        return match

    def _firings(self, reading: datetime) -> list[datetime]:
        """Return the instants at which a matching wall-clock time fires.

        Across a DST change, a fixed time fires exactly once. An expression with `*` as its minute
        or hour fires each time that the clock shows a match.
        """
        if not self._fixed_time:
            return self._instants(reading)
        while not (instants := self._instants(reading)):
            reading += timedelta(minutes=1)
        return instants[:1]

    def _instants(self, reading: datetime) -> list[datetime]:
        """Return the UTC instants with this wall-clock time: none if DST skips it, or two."""
        both = {reading.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
        return sorted(at for at in both if at.astimezone(self.zone).replace(tzinfo=UTC) == reading)


def _trigger(*choices: dict[str, set[int]]) -> Any:
    """A trigger that fires when the time fits any of these sets of fields."""
    # APScheduler is slow to load, and a drain by hand does not need it.
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    lists = ({k: ",".join(map(str, sorted(v))) for k, v in fields.items()} for fields in choices)
    return OrTrigger([CronTrigger(**each, timezone=UTC, end_date=_SEARCH_END) for each in lists])

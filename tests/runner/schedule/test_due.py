import time
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from hosts.base.errors import ScaError
from runner.base.cron import Schedule

NEW_YORK = ZoneInfo("America/New_York")
# Havana and Santiago change their clocks at midnight; Kathmandu never does.
ZONES = [
    "America/Havana",
    "America/New_York",
    "America/Santiago",
    "Asia/Kathmandu",
    "Australia/Sydney",
    "Europe/Berlin",
    "UTC",
]


def at(text):
    return datetime.fromisoformat(text)


def firings(expression, start, count, zone=NEW_YORK):
    schedule = Schedule(expression, zone)
    moments = [at(start)]
    for _ in range(count):
        moments.append(schedule.next_after(moments[-1]))
    return [moment.isoformat(" ", "minutes") for moment in moments[1:]]


def days(expression, count):
    return [firing[5:10] for firing in firings(expression, "2026-01-01 12:00Z", count, UTC)]


@pytest.mark.parametrize("sunday", ["0", "7", "sun", "SUN", "sun-sun"])
def test_sunday_has_several_spellings(sunday):
    assert days(f"0 0 * * {sunday}", 2) == ["01-04", "01-11"]


@pytest.mark.parametrize("weekend", ["6-7", "sat-sun", "0,6"])
def test_a_range_may_end_on_sunday(weekend):
    assert days(f"0 0 * * {weekend}", 3) == ["01-03", "01-04", "01-10"]


def test_a_day_of_the_month_or_a_weekday_is_enough():
    assert days("0 0 13 * fri", 3) == ["01-02", "01-09", "01-13"]


def test_a_starred_day_field_must_match_together_with_the_other():
    assert days("0 0 */2 * fri", 2) == ["01-09", "01-23"]


def test_an_impossible_date_leaves_the_weekday_to_fire():
    assert days("0 0 30 feb mon", 1) == ["02-02"]


@pytest.mark.parametrize(
    ("macro", "first"),
    [
        ("@hourly", "2026-01-01 13:00"),
        ("@daily", "2026-01-02 00:00"),
        ("@midnight", "2026-01-02 00:00"),
        ("@weekly", "2026-01-04 00:00"),
        ("@monthly", "2026-02-01 00:00"),
        ("@yearly", "2027-01-01 00:00"),
        ("@annually", "2027-01-01 00:00"),
    ],
)
def test_macros(macro, first):
    assert firings(macro, "2026-01-01 12:00Z", 1, UTC) == [f"{first}+00:00"]


@pytest.mark.parametrize(
    ("expression", "start", "expected"),
    [
        ("30 2 * * *", "03-08 00:00-05:00", ["03-08 03:00-04:00", "03-09 02:30-04:00"]),
        ("0 0 * * *", "03-07 12:00-05:00", ["03-08 00:00-05:00", "03-09 00:00-04:00"]),
        ("30 1 * * *", "11-01 00:00-04:00", ["11-01 01:30-04:00", "11-02 01:30-05:00"]),
        ("30 * * * *", "03-08 01:00-05:00", ["03-08 01:30-05:00", "03-08 03:30-04:00"]),
        ("30 * * * *", "11-01 01:00-04:00", ["11-01 01:30-04:00", "11-01 01:30-05:00"]),
    ],
    ids=["skipped time", "midnight", "repeated time", "hourly in spring", "hourly in autumn"],
)
def test_clock_changes(expression, start, expected):
    assert firings(expression, f"2026-{start}", 2) == [f"2026-{firing}" for firing in expected]


def test_a_clock_change_may_be_half_an_hour():
    found = firings("45 * * * *", "2026-04-05 01:00+11:00", 2, ZoneInfo("Australia/Lord_Howe"))
    assert found == ["2026-04-05 01:45+11:00", "2026-04-05 01:45+10:30"]


def test_a_starred_time_does_not_fire_at_a_skipped_midnight():
    found = firings("* 0 * * sun", "2026-09-05 12:00Z", 1, ZoneInfo("America/Santiago"))
    assert found == ["2026-09-13 00:00-03:00"]


@pytest.fixture
def set_tz():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda value: (patch.setenv("TZ", value), time.tzset())
    time.tzset()


@pytest.mark.parametrize(
    ("value", "offset"),
    [("America/New_York", "-05:00"), (":Asia/Tokyo", "+09:00"), ("UTC0", "+00:00"),
     ("CST-8", "+08:00"), ("<+0545>-5:45", "+05:45"), ("", "+00:00"), ("No/Where", "+00:00")],
)  # fmt: skip
def test_the_default_zone_is_the_local_one(set_tz, value, offset):
    set_tz(value)
    assert firings("@daily", "2026-01-01 12:00Z", 1, None) == [f"2026-01-02 00:00{offset}"]


@pytest.mark.parametrize("start", ["2026-03-08 05:10Z", "2026-11-01 05:40Z", "2026-11-01 06:10Z"])
@pytest.mark.parametrize("expression", ["30 1 * * *", "30 2 * * *", "30 * * * *"])
def test_a_posix_rule_changes_the_clock_as_its_zone_does(set_tz, expression, start):
    set_tz("EST5EDT,M3.2.0,M11.1.0")
    assert firings(expression, start, 4, None) == firings(expression, start, 4, NEW_YORK)


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        ("", "has 0"),
        ("0 30 22 * * *", "has 6"),
        ("60 * * * *", "minute '60' is not in 0-59"),
        ("0 24 * * *", "hour '24'"),
        ("0 0 0 * *", "day '0'"),
        ("0 0 L * *", "day 'l'"),
        ("0 0 * mon *", "month 'mon' is not in 1-12 or jan-dec"),
        ("0 0 * * 8", "weekday '8'"),
        ("*/0 * * * *", "step of 0"),
        ("0 22-2 * * *", "runs backwards"),
        ("1,,2 * * * *", "minute ''"),
        ("３ * * * *", "minute '３'"),
        ("@reboot", "the macros are"),
        ("0 0 30 2 *", "never fires"),
        ("*/30 2 8-14 3 */7", "never fires"),
    ],
)
def test_a_bad_expression_is_named_with_its_fault(expression, fault):
    with pytest.raises(ScaError) as refusal:
        Schedule(expression, NEW_YORK)
    assert repr(expression) in str(refusal.value)
    assert fault in str(refusal.value)


@pytest.mark.parametrize(
    ("last", "now", "due"),
    [
        (None, "2026-06-01 12:00Z", True),
        ("2026-06-01 12:00Z", "2026-06-01 22:29:59.9Z", False),
        ("2026-06-01 22:29:59.9Z", "2026-06-01 22:30Z", True),
        ("2026-06-01 22:30Z", "2026-06-01 23:00Z", False),
        ("2026-05-01 23:00Z", "2026-06-01 08:00Z", True),
        ("9999-01-01 00:00Z", "2026-06-01 08:00Z", True),
    ],
    ids=["never run", "early", "on time", "already run", "missed nights", "run in the future"],
)
def test_a_drain_is_due_once_the_schedule_has_fired(last, now, due):
    assert Schedule("30 22 * * *", UTC).is_due(last and at(last), at(now)) is due


def test_a_run_in_the_repeated_hour_is_not_taken_for_one_in_the_future():
    last = datetime(2026, 11, 1, 1, 45, tzinfo=NEW_YORK)
    now = datetime(2026, 11, 1, 1, 35, tzinfo=NEW_YORK, fold=1)
    assert not Schedule("30 1 * * *", NEW_YORK).is_due(last, now)


@pytest.mark.parametrize(
    ("expression", "runs"),
    [("30 22 * * *", 7), ("0 9,18 * * mon-fri", 10), ("* * * * *", 10_080), ("@monthly", 0.23)],
)
def test_runs_per_week(expression, runs):
    found = Schedule(expression, NEW_YORK).runs_per_week(at("2026-03-05 12:00Z"))
    assert round(found, 2) == runs


def field(low, high, names=()):
    number = st.integers(low, high)
    step = st.integers(1, high).map("/{}".format)
    span = st.tuples(number, number).map(lambda ends: f"{min(ends)}-{max(ends)}")
    value = st.sampled_from([*map(str, range(low, high + 1)), *names])
    stepped = st.tuples(st.just("*") | span | value, step).map("".join)
    return st.just("*") | st.lists(value | span | stepped, min_size=1, max_size=3).map(",".join)


DATES = st.tuples(
    field(1, 31), field(1, 12, ["jan", "MAR", "oct-nov"]), field(0, 7, ["sun", "SAT", "mon-fri"])
).map(" ".join)
# Clocks change in the small hours, so many expressions fire then, and on every day.
EXPRESSIONS = st.tuples(field(0, 59), field(0, 3) | field(0, 23), st.just("* * *") | DATES).map(
    " ".join
)


@cache
def clock_changes(zone):
    hours = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(365 * 24)]
    offsets = [hour.astimezone(zone).utcoffset() for hour in hours]
    return [hours[n] for n in range(1, len(hours)) if offsets[n] != offsets[n - 1]]


@st.composite
def local_moments(draw):
    zone = ZoneInfo(draw(st.sampled_from(ZONES)))
    anchor = draw(st.sampled_from([*clock_changes(zone), datetime(2028, 2, 29, tzinfo=UTC)]))
    seconds = draw(st.integers(-7200, 3600) | st.integers(-200_000, 100_000))
    return (anchor + timedelta(seconds=seconds)).astimezone(zone)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(EXPRESSIONS, local_moments())
def test_firings_agree_with_cronsim(expression, moment):
    try:
        oracle = CronSim(expression, moment)
    except CronSimError:
        with pytest.raises(ScaError, match="never fires"):
            Schedule(expression, moment.tzinfo)
        return
    schedule = Schedule(expression, moment.tzinfo)
    for _ in range(5):
        # Started in a repeated hour, cronsim first offers that hour's earlier, past firings.
        expected = next(firing for firing in oracle if firing.timestamp() > moment.timestamp())
        # Stepping to a new day, cronsim can land on a midnight that the zone skips.
        assume(expected == expected.astimezone(UTC).astimezone(expected.tzinfo))
        moment = schedule.next_after(moment)
        assert moment.astimezone(UTC) == expected.astimezone(UTC)

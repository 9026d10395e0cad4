"""Checks that scheduled drains can analyse sessions as fast as the user creates them."""

import time
from contextlib import suppress
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.transcripts import read_head, stamps_of
from pipeline.base.model import now
from pipeline.base.text import counted
from runner.base.cron import Schedule
from runner.base.homes import history_for
from runner.base.settings import Settings
from runner.health.check import Check

_WEEK_NS = 7 * 86400 * 10**9
_TICKS_A_WEEK = 168


def pace_check(settings: Settings, cron: str) -> Check:
    """Check that the schedule and `limit` could handle as many sessions as last week had."""
    since, sessions = time.time_ns() - _WEEK_NS, set()
    history = history_for(settings)
    for host in settings.hosts:
        recent = []
        with suppress(ScaError):
            recent = [s[0] for s in stamps_of(host, history.listing(host)) if s[2] >= since]
        for locator in recent:
            with suppress(ScaError):
                head = read_head(Path(locator), host)
                if head.kind == "interactive":
                    sessions.add(head.session_id)
    room = min(Schedule(cron).runs_per_week(now()), _TICKS_A_WEEK) * settings.limit
    had = f"you had {counted(len(sessions), 'session')} in the last 7 days"
    limit = "no limit" if room == float("inf") else f"room for {room:.0f} packets a week"
    if room >= len(sessions):
        return Check("pace", "ok", f"The limit keeps up: {had}, and the schedule has {limit}.")
    detail = f"The limit falls behind: {had}, and the schedule has {limit}."
    return Check("pace", "warn", f"{detail} Raise `limit` in config.toml, or drain more often.")

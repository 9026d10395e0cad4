"""Whether the schedule and its limit keep up with the user."""

import time
from pathlib import Path

from hosts.errors import ScaError
from hosts.registry import HOSTS
from hosts.transcripts import read_head
from pipeline.base.model import now
from pipeline.sessions.register import file_state
from runner.health.doctor import Check
from runner.schedule.cron_setting import parse_schedule
from runner.settings import Settings
from runner.views.screen import counted

_WEEK_NS = 7 * 86400 * 10**9
_TICKS_A_WEEK = 168


def pace_check(settings: Settings, cron: str) -> Check:
    """Does the limit keep up with the sessions of the last week?"""
    since, sessions = time.time_ns() - _WEEK_NS, set()
    for host in HOSTS.values():
        for state in filter(None, map(file_state, host.transcripts())):
            try:
                head = read_head(Path(state[0]), host.name) if state[2] >= since else None
            except ScaError:
                continue
            if head and head.kind == "interactive":
                sessions.add(head.session_id)
    room = min(parse_schedule(cron).runs_per_week(now()), _TICKS_A_WEEK) * settings.limit
    had = f"you had {counted(len(sessions), 'session')} in the last 7 days"
    limit = "no limit" if room == float("inf") else f"room for {room:.0f} packets a week"
    if room >= len(sessions):
        return Check("pace", "ok", f"The limit keeps up: {had}, and the schedule has {limit}.")
    detail = f"The limit falls behind: {had}, and the schedule has {limit}."
    return Check("pace", "warn", f"{detail} Raise `limit` in config.toml, or drain more often.")

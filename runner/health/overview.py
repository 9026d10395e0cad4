"""What `status` reports."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import get_args

from hosts.base.agent import Usage
from hosts.base.errors import ScaError
from hosts.registry import HOSTS
from hosts.transcripts import stamps_of
from pipeline.base.model import now
from pipeline.decisions.lessons import gather, readable_rules, waiting_lessons
from pipeline.decisions.returned import returned_rules
from pipeline.sessions.exclusion import included
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.records import Status
from pipeline.storage.validate import shared_problems
from runner.base.cron import Schedule
from runner.base.settings import load_settings
from runner.drain.state import State, load_state
from runner.health.rules_loaded import WaitingForApply, waiting_for_apply
from runner.model.tally import Setback
from runner.rules.hook_status import hook_warnings
from runner.schedule.job import load_installed

_DAY = 86400
_WARNING_DAYS = 7


@dataclass(frozen=True)
class Expiring:
    record_id: str
    transcript_path: str
    deleted_after: datetime


@dataclass(frozen=True)
class Overview:
    queue: dict[str, int]
    queued: int
    last_run: datetime | None
    next_run: datetime | None
    """None if no job is installed."""
    usage: dict[str, int | float]
    failures: list[Setback]
    lessons_waiting: int
    expiring: list[Expiring]
    waiting_for_apply: list[WaitingForApply] = field(default_factory=list)
    rules_returned: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def spent(self) -> Usage:
        return Usage(int(self.usage["tokens"]), None, self.usage["cost_usd"])


def next_run(cron: str, state: State) -> datetime:
    schedule, moment = Schedule(cron), now()
    return moment if schedule.is_due(state.last_whole_run, moment) else schedule.next_after(moment)


def _expiring(entries: list[Entry]) -> list[Expiring]:
    found = []
    unfinished = [entry for entry in entries if entry.status != "completed"]
    for name in HOSTS.keys() & {entry.host for entry in unfinished}:
        host = HOSTS[name]
        owners = {file[0]: e.id for e in unfinished if e.host == name for file in e.files}
        with suppress(ScaError):
            if (days := host.retention_days()) is not None:
                # Use the file's current mtime, since it may have changed after it was registered.
                for path, _, mtime in stamps_of(name, owners):
                    end = mtime / 1e9 + days * _DAY
                    if end - time.time() < _WARNING_DAYS * _DAY:
                        found.append(Expiring(owners[path], path, datetime.fromtimestamp(end, UTC)))
    return sorted(found, key=lambda each: each.deleted_after)


def overview(catalog: Catalog) -> Overview:
    root, entries = catalog.root, catalog.entries()
    state, installed = load_state(root), load_installed(root)
    counts = Counter(entry.status for entry in entries)
    waiting = [entry for entry in entries if entry.status in ("pending", "stale")]
    # `doctor` reports a config.toml that cannot be read.
    with suppress(ScaError):
        waiting = waiting and included(catalog, waiting, load_settings(root).exclude)
    failures = [Setback(None, *failure) for failure in state.agent_failures.values()]
    for entry in entries:
        if entry.error:
            code, reason, step = entry.error
            given_up = entry.status == "failed"
            step += " Then run `sca drain --retry-failed`." * (given_up and "--retry" not in step)
            failures.append(Setback(entry.id, code, reason, step, given_up=given_up))
    failures += [Setback.of(record_id, error) for record_id, error in catalog.unreadable.items()]
    failures += [Setback(*vars(problem).values()) for problem in shared_problems(root)]
    lessons = gather(entries, readable_rules(catalog)).values()
    return Overview(
        queue={status: counts[status] for status in get_args(Status)},
        queued=len(waiting),
        last_run=state.last_run,
        next_run=next_run(installed.cron or load_settings(root).cron, state) if installed else None,
        usage={
            "tokens": sum(entry.tokens for entry in entries),
            "cost_usd": round(sum(entry.cost_usd for entry in entries), 6),
        },
        failures=sorted(failures, key=lambda each: each.record_id or ""),
        lessons_waiting=len(waiting_lessons(lessons)),
        rules_returned=len(returned_rules(lessons)),
        expiring=_expiring(entries),
        warnings=hook_warnings(root, (each.rule for each in lessons if each.rule)),
        waiting_for_apply=waiting_for_apply(catalog),
    )

"""Runs recaps: model calls that look for repeats in a project's unread user messages."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import count

from hosts.base.errors import ScaError
from hosts.transcripts import stamps_of
from pipeline.analysis.packet import Packet, size_of
from pipeline.analysis.prepare import Preparer
from pipeline.analysis.recap.answer import OnlyKnowsSessions
from pipeline.analysis.recap.backlog import OLDER_SESSIONS, Backlog
from pipeline.analysis.recap.ingest import RecapResult, ingest_recap, mark_caught_up
from pipeline.analysis.recap.packet import Batch
from pipeline.analysis.recap.remarks import SessionRemarks, read_remarks
from pipeline.analysis.shared import remarks_in
from pipeline.base.model import now
from pipeline.sessions.exclusion import included
from pipeline.sessions.register import is_at_rest
from pipeline.storage.entries import Entry
from pipeline.storage.records import stamp_of
from runner.base.logs import log
from runner.base.settings import Settings
from runner.drain.report import Found, Progress, Report
from runner.drain.selection import Selection
from runner.model.budget import Limit
from runner.model.call import Blame, Call, Outcome
from runner.model.loop import CallLoop
from runner.model.routing import Route
from runner.model.tally import Setback

_DRAIN_WINDOW = 30 * 86400
_DRAIN_CALLS = 3
"""The most recap-only calls (those with no session packet) that one drain makes."""
_PAUSE_FOR_OLD_AGENT = timedelta(days=7)
_LEAST_ROOM = 1 / 4
"""The share of `max_bytes` that sessions must leave free for a recap to join their call."""


def _key(route: Route, project: str) -> str:
    return f"{route.destination} {project}"


def _oldest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.modified, entry.id))


@dataclass
class Recapper:
    """Adds a recap to a call about the project's sessions if it fits, or else sends it alone."""

    preparer: Preparer
    loop: CallLoop
    report: Report
    settings: Settings
    selection: Selection
    paused: dict[str, datetime]
    """By destination and project: the time until which recap-only calls are paused."""

    def __post_init__(self) -> None:
        asked, settings = self.report.recap_only, self.settings
        self.is_on = asked or (settings.recap and not self.selection.record_ids)
        self._limit = Limit(settings.limit) if asked else Limit(_DRAIN_CALLS, None)
        self._since = time.time() - max(settings.since, 0 if asked else _DRAIN_WINDOW)
        self._catalog = self.preparer.catalog
        # In a drain, per-session analysis reports the same skipped sessions, so discard these.
        self._skipped = self.report.skipped if asked else []
        self._backlogs: dict[str, Backlog] = {}
        self._waiting: dict[str, list[Entry]] = defaultdict(list)
        """For each project, the sessions that may hold unread messages."""
        entries = self.selection.entries(self._catalog) if self.is_on else []
        unread = filter(self._may_hold_unread, entries)
        for entry in _oldest_first(included(self._catalog, unread, settings.exclude)):
            self._waiting[entry.project].append(entry)

    def batch_beside(self, route: Route, project: str, packets: Sequence[Packet]) -> Batch | None:
        """Return a recap for the same call as these packets, if one is due and has room."""
        most = self.settings.max_bytes
        room = most - size_of(item for each in packets for item in each.evidence)
        backlog = self._backlog(route, project) if room >= most * _LEAST_ROOM else None
        return backlog.next_batch(room, remarks_in(packets)) if backlog else None

    def took(self, route: Route, project: str, result: RecapResult | None) -> None:
        """Add a recap's result to the report. None means it failed: its messages stay unread."""
        key, report = _key(route, project), self.report
        if result is None:
            self._backlogs.pop(key, None)
            return
        self.paused.pop(key, None)
        report.repeats += result.repeats
        report.new_lessons += len(result.new_lessons)
        for e in result.new_lessons:
            report.add(Found.of(e.record_id, e.candidate_id, e.title, e.sessions))

    def run(self, progress: Progress) -> None:
        """Make recap-only calls until every message has been read or a limit is reached."""
        waiting = self._waiting if self._limit.left else {}
        projects = sorted(waiting.values(), key=lambda each: (-len(each), -each[-1].modified))
        done = count(1)

        def recap(entries: list[Entry]) -> None:
            try:
                self._recap_project(entries)
            except ScaError as error:
                self._report_failure(entries[0].project, error)
            progress(next(done), len(projects))

        # Run the busiest project before the parallel ones, so a broken agent wastes only one call.
        for entries in projects[:1]:
            progress(0, len(projects))
            recap(entries)
        with ThreadPoolExecutor(self.settings.jobs if self.report.recap_only else 1) as pool:
            list(pool.map(recap, projects[1:]))

    def _may_hold_unread(self, entry: Entry) -> bool:
        # A completed record's files were compared with the disk when the queue was made.
        if entry.status == "completed" and (
            entry.modified < self._since or entry.recap_stamp == stamp_of(entry.files)
        ):
            return False
        try:
            files = stamps_of(entry.host, [file[0] for file in entry.files])
        except ScaError:
            return False
        return (
            any(file[2] / 1e9 >= self._since for file in files)
            and entry.recap_stamp != stamp_of(files)
            and all(file in entry.files or is_at_rest(file, self.settings.idle) for file in files)
            and (self.report.dry_run or os.access(self._catalog.root.records / entry.id, os.W_OK))
        )

    def _backlog(self, route: Route, project: str) -> Backlog | None:
        """Return the project's unread messages that may go to this route's provider, if any."""
        if (key := _key(route, project)) not in self._backlogs:
            groups = self.loop.routes(self._waiting.get(project, ()), [])
            own = next((e for each, e in groups if each.destination == route.destination), None)
            if not own:
                return None
            backlog = Backlog(self.preparer, self._read, own, self._recapped(route, own[0]))
            for record_id, stamp in () if self.report.dry_run else backlog.caught_up.items():
                with suppress(ScaError):
                    mark_caught_up(self._catalog, record_id, stamp)
            self._backlogs[key] = backlog
        return self._backlogs[key]

    def _recap_project(self, waiting: list[Entry]) -> None:
        project, report = waiting[0].project, self.report
        # In a drain, reaching --limit stops session analysis but not recaps.
        if report.stopped_by and (report.recap_only or report.stopped_by != "--limit"):
            return
        for route, _ in self.loop.routes(waiting, self._skipped):
            key = _key(route, project)
            is_retried = report.recap_only or self.selection.retry_failed
            is_paused = self.paused.get(key, now()) > now() and not is_retried
            if backlog := None if is_paused else self._backlog(route, project):
                batches = iter(partial(backlog.next_batch, self.settings.max_bytes, {}), None)
                planners = (partial(self._plan, batch) for batch in batches)
                for outcome in self.loop.run(route, planners, self._limit):
                    self._take(route, project, outcome)
            self._backlogs.pop(key, None)

    def _recapped(self, route: Route, kin: Entry) -> list[Entry]:
        """Return the latest already recapped sessions of `kin`'s project with this destination."""
        entries = self.selection.entries(self._catalog)
        read = _oldest_first(e for e in entries if e.project == kin.project and e.recap_keys)
        groups = self.loop.routes(read[-OLDER_SESSIONS:], [])
        return next((own for each, own in groups if each.destination == route.destination), [])

    def _read(self, entries: Sequence[Entry]) -> Iterator[SessionRemarks]:
        for entry, read in zip(entries, read_remarks(self.preparer, entries), strict=True):
            if not isinstance(read, ScaError):
                yield read
            elif not entry.recap_keys:
                self._skipped.append(Setback.of(entry.id, read))

    def _plan(self, batch: Batch) -> Call[RecapResult]:
        if batch.lessons.omitted and not self.report.dry_run:
            self.report.warn_of_overflow(batch.project)
        accept = partial(ingest_recap, self._catalog, batch)
        record_ids = {each.record_id for each in batch.remarks.values()}
        return Call(batch.packet, accept, batch.project, record_ids)

    def _take(self, route: Route, project: str, outcome: Outcome[RecapResult]) -> None:
        report = self.report
        with self.loop.budget.lock:
            report.recaps += outcome.requests
            if outcome.error:
                log.warning("recap_failed", code=outcome.error.code)
                if isinstance(outcome.error, OnlyKnowsSessions):
                    self.paused[_key(route, project)] = now() + _PAUSE_FOR_OLD_AGENT
                if outcome.blame is not Blame.AGENT:
                    self._report_failure(project, outcome.error)
            elif outcome.result:
                log.info("recapped", tokens=outcome.usage.tokens)
                self.took(route, project, outcome.result)

    def _report_failure(self, project: str, error: ScaError) -> None:
        reason = f"The recap of {project} failed. {error.message}"
        if self.report.recap_only:
            self.report.failed.append(Setback(None, error.code, reason, error.next_step))
        else:
            self.report.warnings.append(
                f"{reason} Its messages stay unread, and `sca recap` tries again now."
            )

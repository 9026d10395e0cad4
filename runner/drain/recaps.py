"""Recaps the projects that have unread messages, and reports what came of it."""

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
from pipeline.analysis.prepare import Preparer
from pipeline.analysis.recap.backlog import OLDER_SESSIONS, Backlog
from pipeline.analysis.recap.ingest import RecapResult, ingest_recap, mark_caught_up
from pipeline.analysis.recap.packet import Batch
from pipeline.analysis.recap.remarks import SessionRemarks, read_remarks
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
_DRAIN_SESSIONS = 3
_DRAIN_CALLS = 3
_PAUSE_AFTER_FAILURE = timedelta(days=7)


def _oldest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.modified, entry.id))


@dataclass
class Recapper:
    """`sca recap` takes all that is unread. A drain waits until a call is worth its cost."""

    preparer: Preparer
    loop: CallLoop
    report: Report
    settings: Settings
    selection: Selection
    paused: dict[str, datetime]
    """For each destination and project whose recap has failed: until when it is left alone."""

    def __post_init__(self) -> None:
        asked, settings = self.report.recap_only, self.settings
        is_on = settings.recap and not self.selection.record_ids
        self._limit = Limit(settings.limit) if asked else Limit(_DRAIN_CALLS * is_on, None)
        self._since = time.time() - max(settings.since, 0 if asked else _DRAIN_WINDOW)
        self._least_sessions = 1 if asked else _DRAIN_SESSIONS
        self._catalog = self.preparer.catalog
        # In a drain, the session packets will meet the same sessions and report them.
        self._skipped = self.report.skipped if asked else []

    def run(self, progress: Progress) -> None:
        if not self._limit.left:
            return
        waiting = defaultdict(list)
        unread = filter(self._may_hold_unread, self.selection.entries(self._catalog))
        for entry in _oldest_first(included(self._catalog, unread, self.settings.exclude)):
            waiting[entry.project].append(entry)
        projects = sorted(waiting.values(), key=lambda each: (-len(each), -each[-1].modified))
        done = count(1)

        def recap(entries: list[Entry]) -> None:
            try:
                self._recap_project(entries)
            except ScaError as error:
                self._report_failure(entries[0].project, error)
            progress(next(done), len(projects))

        # The most active project goes alone: if the agent is broken, only one call finds that out.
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

    def _recap_project(self, waiting: list[Entry]) -> None:
        """Recap each destination's sessions apart, since no call may mix them."""
        if self.report.stopped_by or len(waiting) < self._least_sessions:
            return
        for route, entries in self.loop.routes(waiting, self._skipped):
            key = f"{route.destination} {entries[0].project}"
            is_retried = self.report.recap_only or self.selection.retry_failed
            if self.paused.get(key, now()) > now() and not is_retried:
                continue
            backlog = Backlog(self.preparer, self._read, entries, self._recapped(route, entries[0]))
            for record_id, stamp in () if self.report.dry_run else backlog.caught_up.items():
                with suppress(ScaError):
                    mark_caught_up(self._catalog, record_id, stamp)
            if backlog.sessions >= self._least_sessions:
                planners = (partial(self._plan, batch) for batch in backlog.batches())
                for outcome in self.loop.run(route, planners, self._limit):
                    self._take(key, entries[0].project, outcome)

    def _recapped(self, route: Route, kin: Entry) -> list[Entry]:
        """The project's latest sessions that a recap has read, of those that go the same way."""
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

    def _take(self, key: str, project: str, outcome: Outcome[RecapResult]) -> None:
        report = self.report
        with self.loop.budget.lock:
            report.recaps += outcome.requests
            if outcome.error:
                log.warning("recap_failed", code=outcome.error.code)
                if outcome.blame in (Blame.CALL, Blame.UNKNOWN):
                    self.paused[key] = now() + _PAUSE_AFTER_FAILURE
                if outcome.blame is not Blame.AGENT:
                    self._report_failure(project, outcome.error)
            elif result := outcome.result:
                log.info("recapped", tokens=outcome.usage.tokens)
                self.paused.pop(key, None)
                report.repeats += result.repeats
                report.new_lessons += len(result.new_lessons)
                for e in result.new_lessons:
                    report.add(Found.of(e.record_id, e.candidate_id, e.title, e.sessions))

    def _report_failure(self, project: str, error: ScaError) -> None:
        reason = f"The recap of {project} failed. {error.message}"
        if self.report.recap_only:
            self.report.failed.append(Setback(None, error.code, reason, error.next_step))
        else:
            self.report.warnings.append(f"{reason} `sca recap` tries it again.")

"""Which projects wait for a recap. A dry run and a real one share this, and it writes nothing."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from hosts.errors import ScaError, classify
from hosts.transcripts import stamps_of
from pipeline.analysis.prepare import Preparer
from pipeline.analysis.recap.backlog import OLDER_SESSIONS, Backlog
from pipeline.analysis.recap.remarks import SessionRemarks, read_remarks
from pipeline.base.model import now
from pipeline.sessions.exclusion import Exclusion
from pipeline.sessions.register import is_at_rest
from pipeline.storage import store
from pipeline.storage.entries import Entry
from pipeline.storage.records import Record, stamp_of
from runner.drain.report import Setback
from runner.drain.selection import Selection
from runner.routing import Route, Router
from runner.settings import Settings

_DRAIN_WINDOW = 30 * 86400
_DRAIN_SESSIONS = 3
_DRAIN_CALLS = 3


@dataclass(frozen=True)
class RecapPolicy:
    """When a project is recapped, and how many calls that may take."""

    window: float
    """Only sessions that changed within this many seconds count as waiting."""
    least_sessions: int
    most_calls: float
    jobs: int
    retry_failed: bool
    idle: float

    @classmethod
    def of(cls, settings: Settings, selection: Selection, asked_for: bool) -> "RecapPolicy":
        """`sca recap` takes all that is unread. A drain waits until a call is worth its cost."""
        if asked_for:
            return cls(settings.since, 1, settings.limit, settings.jobs, True, settings.idle)
        return cls(
            window=max(settings.since, _DRAIN_WINDOW),
            least_sessions=_DRAIN_SESSIONS,
            most_calls=_DRAIN_CALLS if settings.recap and not selection.record_ids else 0,
            jobs=1,
            retry_failed=selection.retry_failed,
            idle=settings.idle,
        )


def failure_key(route: Route, project: str) -> str:
    return f"{route.destination} {project}"


@dataclass
class RecapQueue:
    preparer: Preparer
    router: Router
    policy: RecapPolicy
    entries: Sequence[Entry]
    paused: dict[str, datetime]
    """Until when a recap that failed is left alone, by its `failure_key`."""
    drafts: Mapping[str, Record] = field(default_factory=dict)
    """In a dry run, the records that have not been stored."""
    skipped: list[Setback] = field(default_factory=list)

    def projects(self) -> list[list[Entry]]:
        """Each project's sessions that may hold unread messages. The most active comes first."""
        if not self.policy.most_calls:
            return []
        exclusion, projects = Exclusion(self.preparer.terms.exclude), self.preparer.catalog.projects
        waiting = defaultdict(list)
        for entry in _oldest_first(filter(self._may_hold_unread, self.entries)):
            if not exclusion.covers(*projects.folders_of(entry)):
                waiting[entry.project].append(entry)
        enough = (each for each in waiting.values() if len(each) >= self.policy.least_sessions)
        return sorted(enough, key=lambda each: (-len(each), -each[-1].modified))

    def _may_hold_unread(self, entry: Entry) -> bool:
        since = time.time() - self.policy.window
        # A completed record's files were compared with the disk when the queue was made.
        if entry.status == "completed" and (
            entry.modified < since or entry.recap_stamp == stamp_of(entry.files)
        ):
            return False
        try:
            files = stamps_of(entry.host, [file[0] for file in entry.files])
        except ScaError:
            return False
        folder = self.preparer.root.records / entry.id
        return (
            any(file[2] / 1e9 >= since for file in files)
            and entry.recap_stamp != stamp_of(files)
            and all(file in entry.files or is_at_rest(file, self.policy.idle) for file in files)
            and (entry.id in self.drafts or os.access(folder, os.W_OK))
        )

    def backlogs(self, waiting: list[Entry]) -> Iterator[tuple[Route, Backlog]]:
        """One for each destination of a project's sessions, since no call may mix them."""
        project = waiting[0].project
        groups: dict[str, tuple[Route, list[Entry]]] = {}
        for entry in waiting:
            try:
                route = self.router.route(entry)
            except (ScaError, OSError) as error:
                self.skipped.append(Setback.of(entry.id, classify(error)))
            else:
                groups.setdefault(route.destination, (route, []))[1].append(entry)
        for route, entries in groups.values():
            until = self.paused.get(failure_key(route, project))
            paused = until and until > now() and not self.policy.retry_failed
            if len(entries) >= self.policy.least_sessions and not paused:
                recapped = self._recapped(project, route)
                yield route, Backlog(self.preparer, self._read, entries, recapped)

    def is_worth_a_call(self, backlog: Backlog) -> bool:
        return backlog.sessions >= self.policy.least_sessions

    def _recapped(self, project: str, route: Route) -> list[Entry]:
        """The latest sessions that a recap has read, of those that may go the same way."""
        read = _oldest_first(e for e in self.entries if e.project == project and e.recap_keys)
        same_way = []
        for entry in read[-OLDER_SESSIONS:]:
            with suppress(ScaError, OSError):
                if self.router.route(entry).destination == route.destination:
                    same_way.append(entry)
        return same_way

    def _read(self, entries: Sequence[Entry]) -> Iterator[SessionRemarks]:
        for entry, read in zip(
            entries, read_remarks(self.preparer, entries, self._record), strict=True
        ):
            if not isinstance(read, ScaError):
                yield read
            elif not entry.recap_keys:
                self.skipped.append(Setback.of(entry.id, read))

    def _record(self, entry: Entry) -> Record:
        return self.drafts.get(entry.id) or store.load(self.preparer.root, entry.id)


def _oldest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.modified, entry.id))

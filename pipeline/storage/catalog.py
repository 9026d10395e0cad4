"""An index with a summary (`Entry`) of every record, for queries across records.

It is cached in runtime/. An entry is used only while both files of its record are unchanged, and
a checksum covers the cache, so deleting or corrupting it changes no result. Each entry's
`project` is worked out again whenever the catalog is opened.
"""

import math
import os
import threading
import time
import zlib
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError
from pipeline.base import durable
from pipeline.storage import store
from pipeline.storage.entries import Entry, entry_of
from pipeline.storage.forgotten import NOTHING, Forgotten, load_forgotten
from pipeline.storage.projects.joining import Projects
from pipeline.storage.projects.notes import NOTES, ProjectNotes
from pipeline.storage.recap_journal import finish_recap
from pipeline.storage.records import Record
from pipeline.storage.root import Root

_SETTLE_NS = 50_000_000
"""A file this new could change again with the same timestamp, so its cache entry is not trusted."""


@cache
def _code_version() -> int:
    """A hash of this folder's source, which decides what an entry holds and how it is made."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


def _checksum(data: bytes | memoryview) -> bytes:
    """Checksum the cache together with the code's version, so that an upgrade discards it."""
    return zlib.crc32(data, _code_version()).to_bytes(4)


class Catalog:
    def __init__(self, root: Root) -> None:
        self.root = root
        self._path = root.catalog
        self._lock = threading.RLock()
        self._entries = self._cached()
        self._drafts: dict[str, Record] = {}
        self._changed = False
        self._fresh_until = 0.0
        self.unreadable: dict[str, ScaError] = {}
        self._forgotten = NOTHING
        self._projects: Projects | None = None
        self._notes = ProjectNotes()
        self.projects_problem: ScaError | None = None
        """Why projects.md cannot be read. Projects are then worked out without it."""
        self.refresh()

    def _cached(self) -> dict[str, Entry]:
        with suppress(OSError, msgspec.DecodeError):
            data = memoryview(self._path.read_bytes())
            if data[:4] == _checksum(data[4:]):
                return {e.id: e for e in msgspec.msgpack.decode(data[4:], type=list[Entry])}
        return {}

    def refresh(self) -> None:
        """Reload the records that other processes changed. Throttled, except after a `forget`.

        The throttle (3 seconds at most) is shorter than a real model call, so prompts stay current.
        Without it, a run with a fast agent would rescan all records for each record.
        """
        with self._lock:
            started, forgotten = time.monotonic(), _forgotten(self.root)
            if started < self._fresh_until and forgotten is self._forgotten:
                return
            self._forgotten = forgotten
            present = [e for e in store.record_ids(self.root) if e not in forgotten.record_ids]
            for gone in (self._entries.keys() | self.unreadable.keys()).difference(present):
                self._drop(gone)
            if present:
                self._scan(present)
            self._read_notes()
            self._fresh_until = time.monotonic() + min(50 * (time.monotonic() - started), 3)

    def _read_notes(self) -> None:
        try:
            notes, self.projects_problem = NOTES.load(self.root), None
        except ScaError as error:
            notes, self.projects_problem = ProjectNotes(), error
        if notes != self._notes:
            self._notes, self._projects = notes, None

    def _scan(self, record_ids: list[str]) -> None:
        folder = os.open(self.root.records, os.O_RDONLY)
        settled = time.time_ns() - _SETTLE_NS
        try:
            for record_id in record_ids:
                stamp = _stamp(folder, record_id, settled)
                entry = self._entries.get(record_id)
                if not (entry and stamp and entry.stamp == stamp):
                    self.update(record_id, stamp)
        finally:
            os.close(folder)

    def update(self, record_id: str, stamp: int = 0) -> None:
        """Read one record again."""
        with self._lock:
            if record_id in self._forgotten.record_ids:
                return
            try:
                entry = entry_of(store.load(self.root, record_id))
            except ScaError as error:
                self._drop(record_id)
                self.unreadable[record_id] = error
                return
            entry.stamp = 0 if entry.unfinished else stamp
            if self._projects and self._projects.knows(entry):
                entry.project = self._projects.of_entry(entry)
            else:
                self._projects = None
            self._entries[record_id] = entry
            self.unreadable.pop(record_id, None)
            self._changed = True

    def _drop(self, record_id: str) -> None:
        self._changed |= self._entries.pop(record_id, None) is not None
        self.unreadable.pop(record_id, None)

    def save(self) -> None:
        if self._changed:
            data = msgspec.msgpack.encode(self.entries())
            with suppress(OSError):
                self.root.make(self.root.runtime)
                durable.write(self._path, _checksum(data) + data, sync=False)
                # A `forget` ran meanwhile, so the cache may contain deleted records. Remove it.
                if _forgotten(self.root) is not self._forgotten:
                    self._path.unlink()
            self._changed = False

    @property
    def projects(self) -> Projects:
        return self._join()

    def _join(self) -> Projects:
        """Return the grouping into projects. If it was reset, rebuild it and update the entries."""
        with self._lock:
            if self._projects is None:
                self._projects = Projects(self._entries.values(), self._notes)
                for entry in self._entries.values():
                    project = self._projects.of_entry(entry)
                    # A copy, so that a list of entries that was handed out stays as it was.
                    if project != entry.project:
                        self._entries[entry.id] = msgspec.structs.replace(entry, project=project)
            return self._projects

    def pretend(self, draft: Record) -> None:
        """Add an unstored record, for a dry run. The catalog must not be saved afterwards."""
        self._drafts[draft.id], self._entries[draft.id] = draft, entry_of(draft)
        self._projects, self._fresh_until = None, math.inf

    def __contains__(self, record_id: str) -> bool:
        return record_id in self._entries

    def record(self, record_id: str) -> Record:
        return self._drafts.get(record_id) or store.load(self.root, record_id)

    def entry_for(self, record: Record) -> Entry:
        """Build an entry from an in-memory record, with `project` resolved as in the catalog."""
        entry = entry_of(record)
        entry.project = self.projects.of_entry(entry)
        return entry

    def get(self, record_id: str) -> Entry | None:
        with self._lock:
            self._join()
            return self._entries.get(record_id)

    def entries(self) -> list[Entry]:
        with self._lock:
            self._join()
            return list(self._entries.values())

    def by_project(self) -> dict[str, list[Entry]]:
        projects = defaultdict(list)
        for entry in self.entries():
            projects[entry.project].append(entry)
        return projects


def _forgotten(root: Root) -> Forgotten:
    """Load the list of forgotten records, or an empty one if it is damaged.

    Code that sends a session loads the list itself, and stops on the damage.
    """
    with suppress(ScaError, OSError):
        return load_forgotten(root)
    return NOTHING


def _stamp(folder: int, record_id: str, settled: int) -> int:
    """Return a number that changes with either file of a record, or 0 if it must be reread."""
    try:
        a = os.stat(f"{record_id}/{store.ANALYZE_FILE}", dir_fd=folder)
        b = os.stat(f"{record_id}/{store.CANDIDATES_FILE}", dir_fd=folder)
    except OSError:
        return 0
    if a.st_ctime_ns > settled or b.st_ctime_ns > settled:
        return 0
    return hash((a.st_ctime_ns, a.st_size, a.st_ino, b.st_ctime_ns, b.st_size, b.st_ino))


def open_catalog(root: Root) -> Catalog:
    """Open the catalog, after finishing any interrupted recap, and save its cache."""
    # A half-committed recap would undercount a lesson's sessions. `validate` reports a failure.
    with suppress(ScaError, OSError):
        finish_recap(root)
    catalog = Catalog(root)
    catalog.save()
    return catalog

"""Filters the sessions that a drain covers, and finds the records that need analysis."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from hosts.base.errors import ScaError
from hosts.transcripts import stamps_of
from pipeline.sessions.history import History
from pipeline.sessions.register import is_at_rest
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry


@dataclass(frozen=True)
class Selection:
    host: str | None = None
    workspace: str | None = None
    record_ids: frozenset[str] = frozenset()
    discover: bool = True
    retry_failed: bool = False
    history: History = field(default_factory=History)

    @property
    def is_whole(self) -> bool:
        return self.discover and not (self.host or self.workspace or self.record_ids)

    @property
    def discovers(self) -> bool:
        return self.discover and not self.record_ids

    def hosts(self, turned_on: list[str]) -> list[str]:
        """The hosts to read. --host names one, whether or not the `hosts` setting has it."""
        return [self.host] if self.host else list(dict.fromkeys(turned_on))

    def includes(self, entry: Entry) -> bool:
        """Whether a session is of the chosen host, and lies in the chosen folder."""
        inner = (self.workspace or "").rstrip("/") + "/"
        folders = (entry.workspace, entry.stored_project, entry.project)
        is_inside = self.workspace is None or any(f"{f}/".startswith(inner) for f in folders)
        return is_inside and self.host in (None, entry.host)

    def grown(self, entries: list[Entry], idle: float) -> Iterator[Entry]:
        """Yield the completed sessions whose files have changed since analysis, and are now idle.

        A session named by --record need not be idle.
        """
        idle = 0 if self.record_ids else idle
        by_host: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.status == "completed":
                by_host[entry.host].append(entry)
        for host, completed in by_host.items():
            # Skip a host whose history is unreadable. Discovery reports that error.
            with suppress(ScaError):
                locators = [known[0] for entry in completed for known in entry.files]
                present = {state[0]: state for state in stamps_of(host, locators)}
                for entry in completed:
                    for known in entry.files:
                        # A deleted file is no change.
                        state = present.get(known[0], known)
                        if state != known and is_at_rest(state, idle):
                            yield entry
                            break

    def takes(self, entry: Entry) -> bool:
        return is_waiting(entry) or (entry.status == "failed" and self.retry_failed)

    def entries(self, catalog: Catalog) -> list[Entry]:
        if self.record_ids:
            return list(filter(None, map(catalog.get, self.record_ids)))
        if self.host or self.workspace:
            return list(filter(self.includes, catalog.entries()))
        return catalog.entries()


def is_waiting(entry: Entry) -> bool:
    """Whether a record awaits analysis.

    The caller holds the drain lock, so any drain that still has a lease on the record has died.
    """
    if entry.status == "running":
        return entry.leased_by_drain or entry.leased_until <= time.time()
    return entry.status in ("pending", "stale")


def in_order(entries: list[Entry]) -> list[Entry]:
    """Sort oldest first, since hosts delete old sessions. Records with failed attempts go last."""
    return sorted(entries, key=lambda entry: (entry.attempts > 0, entry.modified, entry.id))

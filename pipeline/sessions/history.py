"""Finds a session's files by its id, wherever the host has moved them."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.registry import HOSTS
from hosts.transcripts import stamps_of
from pipeline.sessions.register import is_storable
from pipeline.storage.records import FileState, Record

Listing = Callable[[str], Iterable[str]]
"""Given a host's name, returns the locators (usually file paths) of its transcripts."""


class History:
    """Finds sessions by id in the hosts' folders."""

    def __init__(self, listing: Listing = lambda host: HOSTS[host].transcripts()) -> None:
        self.listing = listing
        self._named: dict[str, dict[str, list[str]]] = {}
        self._fresh_until: dict[str, float] = {}

    def files_named(self, host: str, session_id: str, fresh: bool = False) -> list[str]:
        """The paths of the transcripts that may belong to a session, judged by name alone."""
        source, started = HOSTS[host], time.monotonic()
        if fresh or started >= self._fresh_until.get(host, 0):
            named = defaultdict(list)
            for path in self.listing(host):
                for label in source.labels(path):
                    named[label].append(path)
            self._named[host] = named
            # Cache the list for 50 times as long as it took to build, up to 3 seconds.
            self._fresh_until[host] = started + min(50 * (time.monotonic() - started), 3)
        return self._named[host].get(source.label(session_id), [])

    def locate(self, record: Record) -> list[FileState]:
        """The session's files as they are now, oldest first."""
        header = record.header
        if header.source not in HOSTS:
            message = f"Record {record.id[:12]} is from {header.source!r}, an unknown host."
            raise ScaError("transcript_unsupported", message, "Upgrade sca.")
        known = {header.transcript_path, *(state[0] for state in record.analysis.files)}
        moved = len(stamps_of(header.source, known)) < len(known)
        paths = known.union(self.files_named(header.source, header.session_id, fresh=moved))
        states = stamps_of(header.source, filter(is_storable, paths))
        # If both X and X.zst exist, the host is still compressing X, so ignore X.zst.
        unfinished = {f"{state[0]}.zst" for state in states}
        states = [state for state in states if state[0] not in unfinished]
        return sorted(states, key=lambda state: (Path(state[0]).name, -state[1], state[0]))

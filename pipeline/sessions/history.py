"""Finds a session's files by its id, wherever the host has moved them."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from hosts.errors import ScaError
from hosts.events import UUID
from hosts.registry import HOSTS
from pipeline.sessions.register import file_state, is_storable
from pipeline.storage.records import FileState, Record

_UUID = re.compile(UUID)

Listing = Callable[[str], Iterable[str]]
"""Given a host's name, the paths of its transcripts."""


class History:
    """Finds sessions by id in the hosts' folders."""

    def __init__(self, listing: Listing = lambda host: HOSTS[host].transcripts()) -> None:
        self.listing = listing
        self._named: dict[str, dict[str, list[str]]] = {}
        self._fresh_until: dict[str, float] = {}

    def files_named(self, host: str, session_id: str, fresh: bool = False) -> list[str]:
        started = time.monotonic()
        if fresh or started >= self._fresh_until.get(host, 0):
            named = defaultdict(list)
            for path in self.listing(host):
                name = path.rpartition(os.sep)[2]
                for part in _UUID.findall(name) or [name.partition(".")[0]]:
                    named[part].append(path)
            self._named[host] = named
            # As in the catalog: listing takes a bounded share of a long drain's time.
            self._fresh_until[host] = started + min(50 * (time.monotonic() - started), 3)
        return self._named[host].get(session_id, [])

    def locate(self, record: Record) -> list[FileState]:
        """The session's files as they are now, oldest first."""
        header = record.header
        if header.source not in HOSTS:
            message = f"Record {record.id[:12]} is from {header.source!r}, an unknown host."
            raise ScaError("transcript_unsupported", message, "Upgrade sca.")
        known = {header.transcript_path, *(state[0] for state in record.analysis.files)}
        moved = not all(map(file_state, known))
        paths = known.union(self.files_named(header.source, header.session_id, fresh=moved))
        # While Codex compresses a file, both forms exist.
        paths -= {f"{path}.zst" for path in paths if file_state(path)}
        states = filter(None, map(file_state, filter(is_storable, paths)))
        return sorted(states, key=lambda state: (Path(state[0]).name, -state[1], state[0]))

"""Finds the session that is running now. It never guesses from which file is the newest."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.events import UUID, Head
from hosts.registry import HOSTS
from hosts.transcripts import ran_command_with, read_head
from pipeline.sessions.history import History

_MARKER = re.compile(f"sca-probe-{UUID}", re.IGNORECASE)
_TRIES = 4

Hit = tuple[Path, Head]


def _sessions(paths: Iterable[Path], host: str, marker: str | None = None) -> dict[str, Hit]:
    hits = {}
    for path in sorted(paths):
        with suppress(ScaError):
            head = read_head(path, host)
            if head.kind != "subagent" and (not marker or ran_command_with(path, head, marker)):
                hits[head.session_id] = path, head
    return hits


def by_id(hosts: Iterable[str], session_id: str) -> list[Hit]:
    history = History()
    hits: list[Hit] = []
    for host in hosts:
        # If one host's sessions cannot be listed, still search the other hosts.
        with suppress(ScaError):
            found = _sessions(map(Path, history.files_named(host, session_id)), host)
            hits += filter(None, [found.get(session_id)])
    return hits


def _by_marker(hosts: list[str], marker: str, workspace: Path) -> list[Hit]:
    if not _MARKER.fullmatch(marker):
        message = f"{marker!r} is not `sca-probe-` and a UUID."
        raise ScaError("marker_invalid", message, "Make up a new UUID for each probe.")
    # Retry: the host may not yet have written this command, with its marker, to the transcript.
    for attempt in range(_TRIES):
        time.sleep(0.2 * attempt)
        hits: list[Hit] = []
        for name in hosts:
            with suppress(ScaError):
                live = HOSTS[name].live_transcripts(workspace.resolve())
                hits += _sessions(live, name, marker).values()
        if hits:
            return hits
    return []


def locate(host: str | None, marker: str | None, workspace: Path, session_id: str | None) -> Hit:
    hosts = [host] if host else list(HOSTS)
    if session_id:
        hits = by_id(hosts, session_id)
    elif marker:
        hits = _by_marker(hosts, marker, workspace)
    else:
        given = {name: os.environ.get(HOSTS[name].session_variable) for name in hosts}
        hits = [hit for name, value in given.items() if value for hit in by_id([name], value)]
    step = "Ask the user for the session id that /status shows, and pass it as --session."
    if not hits:
        first = "" if marker or session_id else "Try --marker sca-probe-<new UUID>. Else: "
        raise ScaError("session_locator_unavailable", "No such session was found.", first + step)
    if len(hits) > 1:
        names = ", ".join(head.session_id for _, head in hits)
        raise ScaError("location_conflict", f"Several sessions match: {names}.", step)
    return hits[0]

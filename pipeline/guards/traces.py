"""What the hook writes: each session's state, and two bounded logs of ids and times.

Hooks run side by side, so each file is changed under its own lock. None holds a command's text.
"""

import fcntl
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedRandom
from typing import Literal, NamedTuple

from pipeline.guards.compiled import hook_folder
from pipeline.guards.session_state import SessionState

MAX_LOG_BYTES = 512 << 10
_KEEP_STATE_SECONDS = 30 * 24 * 3600

MOST_OFFERS = 2
"""The most times that a lesson is offered in an agent session. Then only the inbox shows it."""
_MOST_OFFERS_NOTED = 2000

LogName = Literal["fired", "faults"]


class LogLine(NamedTuple):
    at: float
    subject: str
    """The id of the rule whose guard fired, or the name of an error."""
    session_id: str
    act: str = "interrupt"
    moment: str = "call"


@contextmanager
def _locked(path: str) -> Iterator[BufferedRandom]:
    """Open or create a private file, and hold its lock."""
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def _rewrite(file: BufferedRandom, data: bytes) -> None:
    file.seek(0)
    file.write(data)
    file.truncate()


def _made(*folders: str) -> str:
    """Create each folder in turn, for its owner only, and return the last."""
    for folder in folders:
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
    return folders[-1]


def _made_hook_folder(root: str) -> str:
    return _made(os.path.dirname(hook_folder(root)), hook_folder(root))


def _plain_id(session_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "_", session_id[:100])


def log(root: str, name: LogName, subject: str, session_id: str = "", *details: str) -> None:
    """Append a line to a log. If the log is over its size limit, drop its older half first."""
    line = json.dumps(LogLine(time.time(), subject, _plain_id(session_id), *details))
    with _locked(os.path.join(_made_hook_folder(root), f"{name}.jsonl")) as file:
        if file.seek(0, os.SEEK_END) > MAX_LOG_BYTES:
            file.seek(-MAX_LOG_BYTES // 2, os.SEEK_END)
            file.readline()
            _rewrite(file, file.read())
        file.write(f"{line}\n".encode())


def read_log(root: str, name: LogName) -> list[LogLine]:
    """A log's lines, oldest first, without any that is damaged."""
    lines = []
    path = os.path.join(hook_folder(root), f"{name}.jsonl")
    with suppress(OSError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError, TypeError):
                at, *texts = json.loads(line)
                lines.append(LogLine(float(at), *map(str, texts)))
    return lines


def _remove_old_states(folder: str) -> None:
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            if time.time() - entry.stat().st_mtime > _KEEP_STATE_SECONDS:
                os.unlink(entry.path)


def _state_path(root: str, session_id: str) -> str:
    return os.path.join(hook_folder(root), "states", f"{_plain_id(session_id)}.state")


def has_state(root: str, session_id: str) -> bool:
    return os.path.exists(_state_path(root, session_id))


@contextmanager
def session_state(root: str, session_id: str) -> Iterator[SessionState]:
    """A session's state, under its lock. Changes are saved at the end."""
    path = _state_path(root, session_id)
    if not os.path.exists(path):
        _remove_old_states(_made(_made_hook_folder(root), os.path.dirname(path)))
    with _locked(path) as file:
        before = file.read()
        try:
            state = SessionState(json.loads(before or "{}"))
            yield state
        except (ValueError, TypeError, LookupError, RecursionError):
            # A corrupt state may be the cause. Clear it, so that later calls do not fail too.
            _rewrite(file, b"")
            raise
        if (after := json.dumps(state.stored()).encode()) != before:
            _rewrite(file, after)


@contextmanager
def offer_counts(root: str) -> Iterator[dict[str, int]]:
    """How often each lesson has been offered, under a lock. Changes are saved at the end."""
    with _locked(os.path.join(_made_hook_folder(root), "offered.json")) as file:
        counts: dict[str, int] = {}
        with suppress(ValueError, TypeError, AttributeError):
            counts = {name: int(count) for name, count in json.loads(file.read()).items()}
        yield counts
        _rewrite(file, json.dumps(dict(list(counts.items())[-_MOST_OFFERS_NOTED:])).encode())

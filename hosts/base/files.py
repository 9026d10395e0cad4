"""Lists files, gets their size and modification time, and reads small ones."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hosts.base.errors import ScaError

MAX_SMALL_BYTES = 8 << 20


_STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")

Stamp = tuple[str, int, int]
"""A session's locator (path), size, and modification time in nanoseconds.

A session is read again when either number changes, whether it grew, shrank or was rewritten.
"""


def file_stamp(path: str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return path, status.st_size, status.st_mtime_ns


def list_files(folder: str, depth: int, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Files with one of these endings, down to `depth` folders below. No file is opened."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        # The host is not installed, or it has just removed this folder.
        return
    for entry in entries:
        if entry.name.endswith(suffixes):
            yield entry.path
        elif depth and entry.is_dir():
            yield from list_files(entry.path, depth - 1, suffixes)


def read_start(path: Path, size: int) -> bytes:
    """Read up to `size` bytes. Refuse a named pipe, which may never end.

    `-` is standard input, and the pipes that a shell makes for `<(…)` are read too.
    """
    if str(path) == "-":
        return sys.stdin.buffer.read(size)
    if not (str(path).startswith(_STREAMS) or stat.S_ISREG(path.stat().st_mode)):
        raise _unreadable(path, "it is not a regular file")
    with path.open("rb") as file:
        return file.read(size)


def read_small_file(path: Path, limit: int = MAX_SMALL_BYTES) -> bytes:
    """Read a whole file as `read_start` does, and refuse one over the limit."""
    if len(data := read_start(path, limit + 1)) > limit:
        raise _unreadable(path, f"it is over {limit:,} bytes")
    return data


def read_text(path: Path, limit: int = MAX_SMALL_BYTES) -> str:
    """`read_small_file` for UTF-8 text. A byte order mark is dropped."""
    try:
        return read_small_file(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise _unreadable(path, "it is not UTF-8") from None


def _unreadable(path: Path, cause: str) -> ScaError:
    return ScaError("file_unreadable", f"Cannot read {path}: {cause}.", "Mend or move that file.")


def text_or_nothing(path: Path) -> str:
    """A small file's text, or an empty string if it cannot be read."""
    with suppress(OSError, ScaError):
        return read_small_file(path).decode("utf-8-sig", "replace")
    return ""

"""Reads the small files that a host keeps beside its sessions."""

import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from hosts.agent import CallFailed
from hosts.errors import ScaError
from hosts.jsonc import parse_jsonc
from hosts.reader import UNREADABLE, decode

T = TypeVar("T")

MAX_SMALL_BYTES = 8 << 20
_STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


def read_small_file(path: Path, limit: int = MAX_SMALL_BYTES) -> bytes:
    """Read a whole file. Refuse one over the limit, and a named pipe, which may never end.

    `-` is standard input, and the pipes that a shell makes for `<(…)` are read too.
    """
    if str(path) == "-":
        data = sys.stdin.buffer.read(limit + 1)
    elif str(path).startswith(_STREAMS) or stat.S_ISREG(path.stat().st_mode):
        with path.open("rb") as file:
            data = file.read(limit + 1)
    else:
        raise _unreadable(path, "it is not a regular file")
    if len(data) > limit:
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


def read_json(path: Path, kind: type[T]) -> T:
    """The file's value, or an empty `kind` if the file is missing or broken."""
    with suppress(OSError, ScaError, *UNREADABLE):
        return decode(msgspec.json.Decoder(kind), read_small_file(path))
    return kind()


def read_settings_file(path: Path, kind: type[T]) -> T:
    """Settings that decide where a call goes, so a broken file raises `CallFailed`.

    They may have comments. A missing file gives an empty `kind`.
    """
    if not path.exists():
        return kind()
    try:
        return msgspec.convert(parse_jsonc(read_text(path)), kind, strict=False)
    except ScaError as error:
        raise CallFailed("agent_misconfigured", error.message, error.next_step) from None
    except (ValueError, OSError, RecursionError) as error:
        message = f"Cannot read {path}: {error}."
        raise CallFailed("agent_misconfigured", message, "Mend that file.") from None

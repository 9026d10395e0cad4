"""Reads the small files that a host keeps beside its sessions."""

import stat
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


def read_small_file(path: Path, limit: int = MAX_SMALL_BYTES) -> bytes:
    """Read a whole file. Refuse one over the limit, and a pipe or device, which may never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        cause = "it is not a regular file"
    elif status.st_size > limit:
        cause = f"it is over {limit:,} bytes"
    else:
        return path.read_bytes()
    raise ScaError("file_unreadable", f"Cannot read {path}: {cause}.", "Mend or move that file.")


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
        text = read_small_file(path).decode("utf-8-sig")
        return msgspec.convert(parse_jsonc(text), kind, strict=False)
    except ScaError as error:
        raise CallFailed("agent_misconfigured", error.message, error.next_step) from None
    except (ValueError, OSError, RecursionError) as error:
        message = f"Cannot read {path}: {error}."
        raise CallFailed("agent_misconfigured", message, "Mend that file.") from None

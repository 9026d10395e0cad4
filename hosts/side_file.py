"""Reads the small JSON files that a host keeps beside its sessions."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from hosts.agent import CallFailed
from hosts.jsonc import parse_jsonc
from hosts.reader import UNREADABLE, decode

T = TypeVar("T")


def read_json(path: Path, kind: type[T]) -> T:
    """The file's value, or an empty `kind` if the file is missing or broken."""
    with suppress(OSError, *UNREADABLE):
        return decode(msgspec.json.Decoder(kind), path.read_bytes())
    return kind()


def read_settings_file(path: Path, kind: type[T]) -> T:
    """Settings that decide where a call goes, so a broken file raises `CallFailed`.

    They may have comments. A missing file gives an empty `kind`.
    """
    if not path.is_file():
        return kind()
    try:
        return msgspec.convert(parse_jsonc(path.read_text("utf-8-sig")), kind, strict=False)
    except (ValueError, OSError) as error:
        message = f"Cannot read {path}: {error}."
        raise CallFailed("agent_misconfigured", message, "Mend that file.") from None

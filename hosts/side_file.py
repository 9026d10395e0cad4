"""Reads the small JSON files that a host keeps beside its sessions."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from hosts.reader import UNREADABLE, decode

T = TypeVar("T")


def read_json(path: Path, kind: type[T]) -> T:
    """The file's value, or an empty `kind` if the file is missing or broken."""
    with suppress(OSError, *UNREADABLE):
        return decode(msgspec.json.Decoder(kind), path.read_bytes())
    return kind()

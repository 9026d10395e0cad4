"""Reads a host's JSON settings, which may have comments and trailing commas."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from hosts.base.agent import CallFailed
from hosts.base.errors import ScaError
from hosts.base.files import read_small_file, read_text
from hosts.reading.rows import UNREADABLE, decode

T = TypeVar("T")


# A string or a comment that is never closed runs to the end, so no text is scanned twice.
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[}\]])", re.DOTALL)


def _kept(found: re.Match[str]) -> str:
    return found[0] if found.lastindex else "\n" * found[0].count("\n")


def parse_jsonc(text: str) -> object:
    """Raises `ValueError` for text that is not JSON. Blank text is an empty object."""
    text = _TRAILING_COMMA.sub(_kept, _COMMENT.sub(_kept, text))
    return json.loads(text) if text.strip() else {}


def read_json(path: Path, kind: type[T]) -> T:
    """The file's value, or an empty `kind` if the file is missing or broken."""
    with suppress(OSError, ScaError, *UNREADABLE):
        return decode(msgspec.json.Decoder(kind), read_small_file(path))
    return kind()


def read_settings_file(path: Path, kind: type[T]) -> T:
    """Read a JSON settings file, which may have comments. A missing file gives an empty `kind`.

    A broken file raises `CallFailed`, because these settings decide which provider is called.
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

"""Reads the text of a rule from a file that the user names."""

from pathlib import Path

from hosts.errors import ScaError
from hosts.side_file import read_text
from pipeline.storage.records import MAX_RULE_CHARS

_MOST_READ = 8 * MAX_RULE_CHARS
"""Cleaning may shorten a text, so more is read than a rule may hold."""


def read_rule_text(name: str) -> str:
    """The file's text, or standard input's if the name is `-`."""
    try:
        return read_text(Path(name), _MOST_READ).replace("\r\n", "\n")
    except ScaError as error:
        step = f"Give a UTF-8 text of at most {MAX_RULE_CHARS:,} characters."
        raise ScaError("content_invalid", error.message, step) from None

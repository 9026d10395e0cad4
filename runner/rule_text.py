"""Reads the text of a rule from a file that the user names."""

import sys

from hosts.errors import ScaError
from pipeline.storage.records import MAX_RULE_CHARS

_MOST_READ = 8 * MAX_RULE_CHARS
"""Cleaning may shorten a text, so more is read than a rule may hold."""


def read_rule_text(name: str) -> str:
    """The file's text, or standard input's if the name is `-`."""
    try:
        with open(sys.stdin.fileno() if name == "-" else name, encoding="utf-8-sig") as file:  # noqa: PTH123
            text = file.read(_MOST_READ + 1)
    except UnicodeDecodeError:
        raise ScaError("content_invalid", f"{name} is not UTF-8.", "Save it as UTF-8.") from None
    if len(text) > _MOST_READ:
        message = (
            f"{name} is far longer than the {MAX_RULE_CHARS:,} characters that a rule may have."
        )
        raise ScaError("content_invalid", message, "Give a shorter rule.")
    return text

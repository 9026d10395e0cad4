"""Reads settings that are JSON with comments and trailing commas."""

import json
import re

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

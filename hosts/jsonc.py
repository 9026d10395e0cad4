"""Reads settings that are JSON with comments and trailing commas."""

import json
import re

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")


def parse_jsonc(text: str) -> object:
    """Raises `ValueError` for text that is not JSON. Blank text is an empty object."""
    for ignored in (_COMMENT, _TRAILING_COMMA):
        text = ignored.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return json.loads(text) if text.strip() else {}

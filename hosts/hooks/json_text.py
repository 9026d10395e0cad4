"""Adds, removes or replaces one value in JSON text, and leaves all other bytes unchanged.

Removing a value that was just added restores the original text.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Location = Sequence[str | int]
"""The keys and indexes that lead to a value."""

_SPACE = re.compile(r"[ \t\r\n]*")
_SEPARATOR = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _members(text: str, opening: int) -> list[_Member]:
    """The members of the object or array that opens at this position of valid JSON."""
    decode = json.JSONDecoder().raw_decode
    members: list[_Member] = []
    position = _skip(_SPACE, text, opening + 1)
    while text[position] not in "]}":
        start, key = position, len(members)
        if text[opening] == "{":
            key, position = decode(text, position)
            position = _skip(_SEPARATOR, text, position)
        members.append(_Member(key, start, position, decode(text, position)[1]))
        position = _skip(_SEPARATOR, text, members[-1].end)
    return members


def _opening(text: str, location: Location) -> int:
    position = _skip(_SPACE, text, 0)
    for key in location:
        position = {each.key: each for each in _members(text, position)}[key].value_start
    return position


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _written(text: str, value: object, indent: str) -> str:
    """Serialise `value` with the same indentation and line endings as `text`."""
    step = re.search(r'\n([ \t]+)"', text)
    lines = json.dumps(value, indent=step[1] if step else 2, ensure_ascii=False)
    return lines.replace("\n", _line_end(text) + indent)


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def appended(text: str, container: Location, key: str | None, value: object) -> str:
    """Add a last member to an object or, with no key, to an array."""
    opening = _opening(text, container)
    members = _members(text, opening)
    whole = _written(text, [value] if key is None else {key: value}, _indent_at(text, opening))
    if not members:
        return text[: opening + 1] + whole[1:-1] + text[opening + 1 :]
    end = members[-1].end
    return f"{text[:end]},{whole[1:-1].rstrip()}{text[end:]}"


def removed(text: str, location: Location) -> str:
    """Remove a member of an object or array."""
    opening = _opening(text, location[:-1])
    members = _members(text, opening)
    index = {each.key: index for index, each in enumerate(members)}[location[-1]]
    if index:
        return text[: members[index - 1].end] + text[members[index].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    closing_line = _line_end(text) + _indent_at(text, opening)
    return text[: opening + 1] + text[members[0].end :].removeprefix(closing_line)


def replaced(text: str, location: Location, value: object) -> str:
    """Return the text with the value at `location` replaced by `value`."""
    start = _opening(text, location)
    end = json.JSONDecoder().raw_decode(text, start)[1]
    return text[:start] + _written(text, value, _indent_at(text, start)) + text[end:]

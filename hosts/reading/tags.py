"""Finds and removes the XML-like blocks that hosts and apps put in prompts, in linear time."""

import re
from collections.abc import Callable


def inside(tag: str, text: str) -> str:
    """Return the text between the first `<tag>` and the last `</tag>`, or ""."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def without(opening: re.Pattern[str], text: str, keep: Callable[[str], str] | None = None) -> str:
    """Remove each closed block whose start matches. The pattern's first group is the tag's name.

    `keep` is given what is inside each block, and returns the text to leave in its place.
    """
    kept: list[str] = []
    unclosed: set[str] = set()
    position = 0
    for found in opening.finditer(text):
        closing = f"</{found[1]}>"
        if found.start() < position or closing in unclosed:
            continue
        end = text.find(closing, found.end())
        if end < 0:
            unclosed.add(closing)
        else:
            kept.append(text[position : found.start()])
            kept.append(keep(text[found.end() : end]) if keep else "")
            position = end + len(closing)
    return "".join([*kept, text[position:]])


_INSTRUCTION = re.compile(r"^<(system[_-]instruction)>", re.MULTILINE)
_NUMBERED_COMMENT = re.compile(r"^Comment #\d+:$", re.MULTILINE)


def unwrap(text: str) -> str:
    """Drop the instruction blocks of an app such as Conductor, but keep diff comments in them."""
    if "<system" not in text:
        return text
    return without(_INSTRUCTION, text, keep=_diff_comments).strip()


def _diff_comments(block: str) -> str:
    entries = (each.partition('User comment: "')[2] for each in _NUMBERED_COMMENT.split(block))
    comments = (each.partition("\nComment metadata")[0].rpartition('"')[0] for each in entries)
    return "\n\n".join(filter(None, map(str.strip, comments)))

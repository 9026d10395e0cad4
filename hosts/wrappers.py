"""Removes the text that an app around a host, such as Conductor, adds to the human's prompt."""

import re

from hosts.tags import without

_INSTRUCTION = re.compile(r"^<(system[_-]instruction)>", re.MULTILINE)
_NUMBERED_COMMENT = re.compile(r"^Comment #\d+:$", re.MULTILINE)


def unwrap(text: str) -> str:
    """Drop the app's instruction blocks, but keep the human's diff comments that some hold."""
    if "<system" not in text:
        return text
    return without(_INSTRUCTION, text, keep=_diff_comments).strip()


def _diff_comments(block: str) -> str:
    entries = (each.partition('User comment: "')[2] for each in _NUMBERED_COMMENT.split(block))
    comments = (each.partition("\nComment metadata")[0].rpartition('"')[0] for each in entries)
    return "\n\n".join(filter(None, map(str.strip, comments)))

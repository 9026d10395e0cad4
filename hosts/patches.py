"""Reads the text of an `apply_patch` call, which several hosts offer to OpenAI's models."""

import ntpath
import posixpath
import re
from collections.abc import Iterator

from hosts.events import clip
from hosts.reader import STEP_CHARS, change

_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\r\n]+)")
_REMOVED = re.compile(r"\n-(.*)")
_ADDED = re.compile(r"\n\+(.*)")


def absolute(path: str, cwd: str) -> str:
    """By the rules of the machine that wrote the transcript, which may run Windows."""
    rules = posixpath if cwd[:1] in ("/", "") else ntpath
    return str(rules.normpath(rules.join(cwd, path.strip())))


def changed_lines(diff: str) -> str:
    text = clip(diff, 2 * STEP_CHARS)
    return change("\n".join(_REMOVED.findall(text)), "\n".join(_ADDED.findall(text)))


def files_in(patch: str, cwd: str, paths_only: bool = False) -> Iterator[tuple[str, str]]:
    """Each file's path and changed lines."""
    parts = _FILE.split(patch)
    for path, diff in zip(parts[1::2], parts[2::2], strict=True):
        yield absolute(path, cwd), "" if paths_only else changed_lines(diff)

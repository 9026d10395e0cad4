"""Reads `apply_patch` texts, and what a call's output says of them."""

import ntpath
import posixpath
import re
from collections.abc import Iterator

from hosts.events import clip
from hosts.reader import STEP_CHARS, change

BEGIN = "*** Begin Patch"

_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\r\n]+)")
_REMOVED = re.compile(r"\n-(.*)")
_ADDED = re.compile(r"\n\+(.*)")
_ESCAPE = re.compile(r"\\([n\\\"'`])")
_FAILED = re.compile(
    r"apply_patch verification failed|patch rejected|aborted by user|invalid patch|"
    r"blocked by PreToolUse hook"
)


def absolute(path: str, cwd: str) -> str:
    """By the rules of the machine that wrote the transcript, which may run Windows."""
    rules = posixpath if cwd.startswith("/") else ntpath
    return str(rules.normpath(rules.join(cwd, path.strip())))


def changed_lines(diff: str) -> str:
    text = clip(diff, 2 * STEP_CHARS)
    return change("\n".join(_REMOVED.findall(text)), "\n".join(_ADDED.findall(text)))


def unescape(script: str) -> str:
    """Undo the string escapes of the JavaScript that code mode wraps a patch in."""
    return _ESCAPE.sub(lambda found: "\n" if found[1] == "n" else found[1], script)


def files_in(patch: str, cwd: str, paths_only: bool = False) -> Iterator[tuple[str, str]]:
    """Each file's path and changed lines."""
    parts = _FILE.split(patch)
    for path, diff in zip(parts[1::2], parts[2::2], strict=True):
        yield absolute(path, cwd), "" if paths_only else changed_lines(diff)


def outcome(output: str, path: str, alone: bool) -> bool | None:
    """Was a patch applied, where no event has said so? `alone`: its call did nothing else.

    Output seldom says which of several tools failed or succeeded, and then it is unknown.
    """
    if not alone:
        return False if f"Failed to find expected lines in {path}:" in output else None
    if _FAILED.search(output):
        return False
    # A patch that fails in code mode throws, and a bare patch returns an empty object.
    returned = output.startswith("Script completed") and output.endswith("\n{}")
    return True if returned or "Success. Updated the following files" in output else None

"""The host-independent form of a tool call that guards check, live or from a transcript.

The hook imports this module before every tool call, so it uses the standard library only.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple


class Edit(NamedTuple):
    """A change to one file: the text that goes in, and the text that it replaces."""

    path: str
    new: str = ""
    old: str | None = ""
    """None if the call replaces the whole file."""
    is_fragment: bool = False
    """The texts may start and end within a line."""
    replaces_all: bool = False
    is_incidental: bool = False
    """The change only saves a command's output, or moves or removes the file."""
    named: str = ""
    """The path as written in the call's path argument. Empty if there was no such argument."""
    is_by_command: bool = False

    def within(self, file_text: str) -> "Edit":
        """Return this edit expanded to whole lines, given the file's text before the edit."""
        if self.old is None:
            return self._replace(old=file_text)
        text, old = (each.replace("\r\n", "\n") for each in (file_text, self.old))
        if not (self.is_fragment and old and old in text):
            return self
        new = text.replace(old, self.new, -1 if self.replaces_all else 1)
        return self._replace(new=new, old=text, is_fragment=False)

    def added_lines(self) -> list[str]:
        """Return the lines of `new` that are not in `old`, ignoring indentation."""
        left = Counter(line.strip() for line in (self.old or "").splitlines())
        added = []
        for line in self.new.splitlines():
            left[line.strip()] -= 1
            added += [line] * (left[line.strip()] < 0)
        return added


class ToolCall(NamedTuple):
    """A shell command, edits, or another tool's use. Paths are absolute, with forward slashes."""

    cwd: str
    command: str = ""
    edits: tuple[Edit, ...] = ()
    uses: str = ""
    """The name of the skill, subagent or MCP tool that it calls."""
    subject: str = ""
    """For any other tool, the argument that best says what the call is about."""

    def within(self, read: Callable[[str], str | None]) -> "ToolCall":
        """Return this call with edits expanded to whole lines. `read(path)` gives the old text."""
        texts: dict[str, str] = {}
        edits = []
        for edit in self.edits:
            needs_text = edit.is_fragment or edit.old is None
            text = texts.get(edit.path) or (read(edit.path) if needs_text else None)
            edits.append(whole := edit if text is None else edit.within(text))
            # A later edit of the same file starts from this one's result.
            texts[edit.path] = "" if whole is edit else whole.new
        return self._replace(edits=tuple(edits))


def native(path: str) -> str:
    """Convert a `full_path` result back to backslashes if it is a Windows path (`C:/...`)."""
    return path.replace("/", "\\") if path[1:2] == ":" else path


@lru_cache(maxsize=1024)
def full_path(path: str, folder: str = "/") -> str:
    """Resolve `path` against `folder`, with forward slashes. Either may be a Windows path."""
    if not folder.startswith("/") or path[1:3] in (":\\", ":/"):
        # Git Bash writes D:\work as /d/work.
        path = re.sub(r"^/(\w)(?=/|$)", r"\1:", path.replace("\\", "/"))
        if path[1:2] == ":":
            return posixpath.normpath(path[0].upper() + path[1:])
    return posixpath.normpath(posixpath.join(folder, path))

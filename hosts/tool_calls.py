"""A whole tool call, in the one form that guards check, whether it is live or from a transcript.

The hook imports this module before every call of an agent, so it uses the standard library only.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

COMMAND_TOOLS = ("Bash", "Monitor", "PowerShell")
EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit", "apply_patch")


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
    """A command saves its output there, or moves or removes the file. That writes no code."""

    def within(self, file_text: str) -> "Edit":
        """This edit in whole lines, given the text of the file before it."""
        if self.old is None:
            return self._replace(old=file_text)
        text, old = (each.replace("\r\n", "\n") for each in (file_text, self.old))
        if not (self.is_fragment and old and old in text):
            return self
        return Edit(self.path, text.replace(old, self.new, -1 if self.replaces_all else 1), text)

    def added_lines(self) -> list[str]:
        """The new lines, less those that the old text had too, at any indentation."""
        left = Counter(line.strip() for line in (self.old or "").splitlines())
        added = []
        for line in self.new.splitlines():
            left[line.strip()] -= 1
            added += [line] * (left[line.strip()] < 0)
        return added


class ToolCall(NamedTuple):
    """A shell command, or edits. Paths are absolute, with forward slashes."""

    cwd: str
    command: str = ""
    edits: tuple[Edit, ...] = ()

    def within(self, read: Callable[[str], str | None]) -> "ToolCall":
        """This call with its edits in whole lines. `read` gives a file's text before the call."""
        texts: dict[str, str] = {}
        edits = []
        for edit in self.edits:
            needs_text = edit.is_fragment or edit.old is None
            text = texts.get(edit.path) or (read(edit.path) if needs_text else None)
            edits.append(whole := edit if text is None else edit.within(text))
            # A later edit of the same file starts from this one's result.
            texts[edit.path] = "" if whole is edit else whole.new
        return self._replace(edits=tuple(edits))


class PastCall(NamedTuple):
    """A call that a transcript recorded."""

    call: ToolCall
    id: str
    """The host's id for the call, or for the script that made it. A fork's copy has the same."""
    line: int
    at: str | None
    branch: str | None
    reply_id: str = ""
    """The same for all the calls that the model made at once."""
    failed: bool = False
    """It was refused, or ended with an error."""


class PastCalls(NamedTuple):
    """The calls in one transcript file."""

    session_id: str
    """For a subagent's file, its parent's. That is the id which a hook would have been sent."""
    calls: list[PastCall]


def full_path(path: str, folder: str = "/") -> str:
    """Resolve a path against a folder. A transcript may come from Windows, and so may both."""
    if not folder.startswith("/") or path[1:3] in (":\\", ":/"):
        # Git Bash writes D:\work as /d/work.
        path = re.sub(r"^/(\w)(?=/|$)", r"\1:", path.replace("\\", "/"))
        if path[1:2] == ":":
            return posixpath.normpath(path[0].upper() + path[1:])
    return posixpath.normpath(posixpath.join(folder, path))


def patch_edits(patch: str, cwd: str) -> Iterator[Edit]:
    """The edits in the text of an `apply_patch` call. A move changes both of its paths."""
    # A line of context starts with a space, so only the whole patch may be indented.
    start = re.search(r"(?m)^([ \t]*)\*\*\* Begin Patch", patch)
    patch = patch.replace(f"\n{start[1]}", "\n") if start else patch
    parts = re.split(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
    for path, diff in zip(parts[1::2], parts[2::2], strict=True):
        yield diff_edit(full_path(path.strip(), cwd), diff)


def diff_edit(path: str, diff: str) -> Edit:
    """The edit that lines marked with + and - describe."""
    lines = diff.split("\n")
    new, old = ("\n".join(line[1:] for line in lines if line[:1] == sign) for sign in "+-")
    return Edit(path, new, old)


def _text(arguments: object, *keys: str) -> str:
    """The first of these arguments that was given. An argument of another type is an error."""
    if not isinstance(arguments, dict):
        raise TypeError("A tool's arguments are not an object.")
    value = next((arguments[key] for key in keys if arguments.get(key) is not None), "")
    if not isinstance(value, str):
        raise TypeError(f"The argument {keys[0]} is not text.")
    return value


def tool_call(tool: str, arguments: Mapping[str, object], cwd: str) -> ToolCall | None:
    """Read a call by the names that both hosts give to a hook. None for any other tool."""
    cwd = full_path(cwd)
    if tool in COMMAND_TOOLS:
        return ToolCall(cwd, _text(arguments, "command"))
    if tool == "apply_patch":
        return ToolCall(cwd, edits=tuple(patch_edits(_text(arguments, "command"), cwd)))
    if tool not in EDIT_TOOLS or not (name := _text(arguments, "file_path", "notebook_path")):
        return None
    path = full_path(name, cwd)
    if tool == "Write":
        return ToolCall(cwd, edits=(Edit(path, _text(arguments, "content"), None),))
    several = arguments.get("edits")
    edits = (
        Edit(
            path,
            _text(each, "new_string", "new_source"),
            _text(each, "old_string"),
            True,
            bool(each.get("replace_all")),
        )
        for each in (several if isinstance(several, list) else [arguments])
    )
    return ToolCall(cwd, edits=tuple(edits))

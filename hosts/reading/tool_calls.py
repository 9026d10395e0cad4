"""Parses a tool call into a `ToolCall`, for transcript readers, the hook and guard back-tests.

The hook imports this module before every tool call, so it uses the standard library only.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from hosts.base.calls import Edit, ToolCall, full_path

# The hosts spell an argument's name in many ways. These are in lower case, without underscores.
_PATH = ("filepath", "notebookpath", "path", "targetnotebook")
_OLD = ("oldstring", "oldtext", "oldstr")
_NEW = ("newstring", "newtext", "newstr", "newsource")
_WHOLE = ("content", "contents", "filetext")
_PATCH = ("patchtext", "patch", "input", "command")
_USED = ("skill", "subagenttype", "agenttype", "agentname", "agent", "name", "id", "taskname")
_SUBJECT = ("plan", "description", "pattern", *_PATH, "url", "query", "question", "summary")


def _plain(arguments: object) -> dict[str, object]:
    """Lower-case argument names and drop underscores. A non-dict becomes `{"input": value}`."""
    if not isinstance(arguments, dict):
        return {"input": arguments}
    return {key.replace("_", "").lower(): value for key, value in arguments.items()}


def _text(given: Mapping[str, object], keys: Iterable[str]) -> str:
    return next((text for text in map(given.get, keys) if text and isinstance(text, str)), "")


def script_of(command: object) -> str:
    """Return a command, given as a string or argv, as shell text. `sh -c X` gives `X`."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    import shlex

    return str(command[-1]) if command[1:2] in (["-lc"], ["-c"]) else shlex.join(map(str, command))


def _edits(given: Mapping[str, object], named: str, cwd: str) -> Iterator[Edit]:
    path = full_path(named, cwd)
    if any(key in given for key in _WHOLE) and not any(key in given for key in _NEW):
        yield Edit(path, _text(given, _WHOLE), None, named=named)
        return
    several = given.get("edits")
    for each in map(_plain, several) if several and isinstance(several, list) else [given]:
        new, old, everywhere = _text(each, _NEW), _text(each, _OLD), bool(each.get("replaceall"))
        yield Edit(path, new, old, is_fragment=True, replaces_all=everywhere, named=named)


class Tools(NamedTuple):
    """A host's names for its tools."""

    commands: tuple[str, ...]
    edits: tuple[str, ...]
    patches: tuple[str, ...] = ("apply_patch",)
    delegates: tuple[str, ...] = ()
    """The tools that start a skill or a subagent, whose name is in one of the call's arguments."""
    mcp_prefix: str = "mcp__"

    @property
    def matcher(self) -> str:
        """A pattern for the names of all the tools that a guard can be about."""
        names = (*self.commands, *self.edits, *self.patches, *self.delegates)
        return f"^({'|'.join(names)}|{self.mcp_prefix}.*)$"

    def read(self, tool: str, arguments: object, cwd: str) -> ToolCall:
        """Read a call. Arguments of the wrong type count as missing."""
        given, cwd = _plain(arguments), full_path(cwd)
        folder = full_path(_text(given, ("workdir", "dirpath")) or ".", cwd)
        if tool in self.commands:
            return ToolCall(folder, script_of(given.get("command") or given.get("cmd")))
        if tool in self.patches:
            return ToolCall(cwd, edits=tuple(patch_edits(_text(given, _PATCH), folder)))
        # One of Copilot's editing tools can also view a file.
        if tool in self.edits and (named := _text(given, _PATH)) and given.get("command") != "view":
            return ToolCall(cwd, edits=tuple(_edits(given, named, cwd)))
        used = _text(given, _USED) or tool if tool in self.delegates else ""
        return ToolCall(
            cwd,
            uses=tool if tool.startswith(self.mcp_prefix) else used,
            subject=_text(given, _SUBJECT) or used,
        )


def patch_edits(patch: str, cwd: str) -> Iterator[Edit]:
    """The edits in the text of an `apply_patch` call. A move changes both of its paths."""
    # Remove only the indentation of the whole patch: a leading space marks a context line.
    start = re.search(r"(?m)^([ \t]*)\*\*\* Begin Patch", patch)
    patch = patch.replace(f"\n{start[1]}", "\n") if start else patch
    parts = re.split(r"\n\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", f"\n{patch}")
    for path, diff in zip(parts[1::2], parts[2::2], strict=True):
        yield diff_edit(full_path(path.strip(), cwd), diff)


def diff_edit(path: str, diff: str) -> Edit:
    """Build an `Edit` from a diff: its `+` lines are the new text, and its `-` lines the old."""
    lines = diff.split("\n")
    new, old = ("\n".join(line[1:] for line in lines if line[:1] == sign) for sign in "+-")
    return Edit(path, new, old)

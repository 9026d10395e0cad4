"""Reads whole commands and edits from Codex's rows, for a guard's back-test.

In code mode a call is JavaScript. Its commands and patches are taken from its string literals, and
the rows that report what really ran add those that the script computed.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

import msgspec

from hosts.codex.patches import BEGIN
from hosts.codex.rows import NULL, Arguments, Change
from hosts.events import Head
from hosts.live_transcript import reports_failure
from hosts.reader import Line, decode_or_none
from hosts.tool_calls import Edit, PastCall, PastCalls, ToolCall, diff_edit, full_path, patch_edits


class _Git(msgspec.Struct):
    branch: str | None = None


class _Item(msgspec.Struct, gc=False):
    type: str = ""
    command: list[str] | str = ""
    cwd: str = "."
    source: object = None
    status: str | None = None
    changes: dict[str, Change] | None = None


class _Payload(msgspec.Struct, gc=False):
    type: str = ""
    name: str = ""
    call_id: str | None = None
    input: str = ""
    arguments: str = ""
    action: msgspec.Raw = NULL
    output: msgspec.Raw = NULL
    cwd: str | None = None
    git: _Git | None = None
    source: msgspec.Raw = NULL
    item: _Item | None = None


class _Row(_Payload, gc=False):
    """In the first format a row is the bare payload."""

    timestamp: object = None
    payload: _Payload | None = None


_ROW = msgspec.json.Decoder(_Row)
_ARGUMENTS = msgspec.json.Decoder(Arguments)
_SHELL_TOOLS = ("", "exec_command", "shell", "shell_command", "container.exec", "apply_patch")
_PARENT = re.compile(rb'"parent_thread_id":\s*"([\w-]+)"')
_LITERAL = re.compile(
    r"""(?:["']?\b(?P<key>cmd|workdir)["']?\s*:\s*)?"""
    r"""(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_PATCH_AFTER_CD = re.compile(r"""\s*cd\s+["']?([^\s"']+)["']?\s*&&\s*apply_patch""")


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    if len(code) > 1:
        return chr(int(code[1:], 16)).encode(errors="replace").decode()
    return {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)


def _script_of(command: list[str] | str) -> str:
    if isinstance(command, str):
        return command
    return command[-1] if command[1:2] in (["-lc"], ["-c"]) else shlex.join(command)


def _call(text: str, cwd: str, is_patch: bool = False) -> ToolCall:
    """A command or a patch. Codex applies a patch that is given to its shell as a patch."""
    if is_patch or (BEGIN in text and "apply_patch" in text.partition(BEGIN)[0]):
        moved = _PATCH_AFTER_CD.match(text)
        folder = full_path(moved[1], cwd) if moved else cwd
        return ToolCall(cwd, edits=tuple(patch_edits(text, folder)))
    return ToolCall(cwd, text)


def _calls_in_script(code: str, cwd: str) -> Iterator[ToolCall]:
    for part in re.split(r"\btools\.(?=exec_command\(|apply_patch\()", code):
        commands, folder = [], cwd
        for found in _LITERAL.finditer(part):
            key = found["key"]
            text = _ESCAPE.sub(_unescaped, found["text"])
            if key == "workdir":
                folder = full_path(text, cwd)
            elif key == "cmd" and not (found["quote"] == "`" and "${" in text):
                commands.append(text)
            elif text.lstrip().startswith(BEGIN):
                yield _call(text, cwd, is_patch=True)
        yield from (_call(command, folder) for command in commands)


def _calls_asked_for(payload: _Payload, cwd: str) -> Iterable[ToolCall]:
    if payload.type == "custom_tool_call":
        if payload.name == "exec":
            return _calls_in_script(payload.input, cwd)
        return [_call(payload.input, cwd, is_patch=True)] if payload.name == "apply_patch" else []
    given = decode_or_none(_ARGUMENTS, payload.arguments or payload.action) or Arguments()
    text = _script_of(given.cmd or given.command) or given.input
    if payload.name not in _SHELL_TOOLS or not text:
        return []
    return [_call(text, full_path(given.workdir or ".", cwd), payload.name == "apply_patch")]


def _call_reported(item: _Item, cwd: str) -> ToolCall | None:
    if item.type == "CommandExecution" and item.source != "user_shell":
        folder = full_path(unquote(item.cwd.removeprefix("file://")), cwd)
        return _call(_script_of(item.command), folder)
    edits = (
        diff_edit(full_path(path, cwd), change.unified_diff)
        if change.unified_diff
        else Edit(full_path(path, cwd), change.content)
        for path, change in (item.changes or {}).items()
    )
    return ToolCall(cwd, edits=tuple(edits)) if item.changes else None


def _subjects(call: ToolCall) -> set[str]:
    return {edit.path for edit in call.edits} or {call.command}


def read_past_calls(head: Head, lines: Iterable[Line]) -> PastCalls:
    session_id, cwd, branch = head.session_id, full_path(head.workspace), None
    calls: list[PastCall] = []
    asked_for: set[str] = set()
    call_id = reply_id = ""
    reply_start = 0
    for number, line in lines:
        row = decode_or_none(_ROW, line)
        if row is None:
            continue
        payload, found, failed = row.payload or row, [], []
        if payload.type in ("function_call", "custom_tool_call", "local_shell_call"):
            found, call_id = list(_calls_asked_for(payload, cwd)), payload.call_id or ""
            asked_for.update(*map(_subjects, found))
            if not reply_id:
                reply_id, reply_start = call_id, len(calls)
        elif payload.type.endswith("_call_output"):
            own = [n for n in range(reply_start, len(calls)) if calls[n].id == payload.call_id]
            # The output of a script does not show which of its calls failed.
            if len(own) == 1 and reports_failure(bytes(payload.output)):
                failed = own
            reply_id = ""
        elif payload.item and (reported := _call_reported(payload.item, cwd)):
            found = [] if _subjects(reported) <= asked_for else [reported]
            if payload.item.status in ("failed", "declined"):
                last = range(reply_start, len(calls) + len(found))
                failed = [
                    n for n in last if n == len(calls) or calls[n].call.command == reported.command
                ]
        elif row.type == "turn_context" and payload.cwd:
            cwd = full_path(payload.cwd)
        elif payload.git or row.type == "session_meta":
            branch = payload.git.branch if payload.git else branch
            if parent := _PARENT.search(bytes(payload.source)):
                session_id = parent[1].decode()
        at = row.timestamp if isinstance(row.timestamp, str) else None
        calls += (PastCall(call, call_id, number, at, branch, reply_id) for call in found)
        for index in failed:
            calls[index] = calls[index]._replace(failed=True)
    return PastCalls(session_id, calls)

"""Finds the commands and patches in a Codex tool call.

In Codex's "code mode" a call is a JavaScript script, so they are taken from its string literals.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec

from hosts.base.calls import ToolCall, full_path
from hosts.codex.rows import Item, Payload
from hosts.reading.rows import decode_or_none
from hosts.reading.tool_calls import Tools, patch_edits, script_of

BEGIN = "*** Begin Patch"
TOOLS = Tools(
    commands=("", "exec_command", "shell", "shell_command", "container.exec"),
    edits=(),
    delegates=("spawn_agent",),
)
_ANY = msgspec.json.Decoder()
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


def _as_codex_runs_it(call: ToolCall) -> ToolCall:
    """Turn a shell command that runs `apply_patch` into the edits that Codex makes of it."""
    before, is_patch, _ = call.command.partition(BEGIN)
    if not (is_patch and "apply_patch" in before):
        return call
    moved = _PATCH_AFTER_CD.match(before)
    folder = full_path(moved[1], call.cwd) if moved else call.cwd
    return ToolCall(call.cwd, edits=tuple(patch_edits(call.command, folder)))


def _calls_in_script(code: str, cwd: str) -> Iterator[ToolCall]:
    for part in re.split(r"tools\.(?=exec_command\(|apply_patch\(|mcp__)", code):
        commands, folder = [], cwd
        if used := re.match(r"(mcp__\w+)\(", part):
            yield ToolCall(cwd, uses=used[1], subject=used[1])
        for found in _LITERAL.finditer(part):
            key = found["key"]
            if not (key or BEGIN in found["text"]):
                continue
            text = _ESCAPE.sub(_unescaped, found["text"])
            if key == "workdir":
                folder = full_path(text, cwd)
            elif key == "cmd" and not (found["quote"] == "`" and "${" in text):
                commands.append(text)
            elif text.lstrip().startswith(BEGIN):
                yield TOOLS.read("apply_patch", text, cwd)
        yield from (_as_codex_runs_it(ToolCall(folder, command)) for command in commands)


def arguments_of(payload: Payload) -> object:
    """Decode a call's arguments: JSON inside a JSON string, or a local shell call's `action`."""
    if payload.type == "custom_tool_call":
        return payload.input
    text = decode_or_none(_ANY, payload.arguments)
    return decode_or_none(_ANY, text if isinstance(text, str) else payload.action)


def calls_in(payload: Payload, cwd: str) -> list[ToolCall]:
    """Return the tool calls in a row. A script with no recognised call counts as one call."""
    if payload.name == "exec" and payload.type == "custom_tool_call":
        found = list(_calls_in_script(payload.input, full_path(cwd)))
        return found or [ToolCall(full_path(cwd), subject=payload.input)]
    given = arguments_of(payload)
    is_mcp = (payload.namespace or "").startswith(TOOLS.mcp_prefix)
    name = f"{payload.namespace}".rstrip("_") + f"__{payload.name}" if is_mcp else payload.name
    call = _as_codex_runs_it(TOOLS.read(name, given, cwd))
    return [call._replace(subject=call.subject or str(given or ""))]


def command_reported(item: Item, cwd: str) -> ToolCall:
    """Return the command that Codex reports as run. A script may have computed its text."""
    folder = full_path(unquote(item.cwd.removeprefix("file://")), full_path(cwd))
    return _as_codex_runs_it(ToolCall(folder, script_of(item.command)))


def may_patch_or_ask(payload: Payload) -> bool:
    """Whether a call may be a patch or a question to the user. A quick test, without decoding."""
    given = bytes(payload.arguments) + bytes(payload.action)
    return BEGIN in payload.input or b"Begin Patch" in given or b"questions" in given

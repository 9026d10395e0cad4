"""Reads whole commands and edits from Claude Code's rows, for a guard's back-test."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from hosts.claude.rows import NULL, Message
from hosts.events import Head
from hosts.reader import Line, decode_or_none
from hosts.tool_calls import COMMAND_TOOLS, EDIT_TOOLS, PastCall, PastCalls, tool_call


class _Row(msgspec.Struct, rename="camel", gc=False):
    message: Message | None = None
    cwd: str | None = None
    timestamp: str | None = None
    git_branch: str | None = None
    tool_use_result: msgspec.Raw = NULL


class _Written(msgspec.Struct, rename="camel"):
    original_file: str | None = None


_ROW = msgspec.json.Decoder(_Row)
_WRITTEN = msgspec.json.Decoder(_Written)
_ARGUMENTS = msgspec.json.Decoder(dict[str, object])
_TOOLS = frozenset((*COMMAND_TOOLS, *EDIT_TOOLS))


def _with_old_text(write: PastCall, row: _Row) -> PastCall:
    """A Write's result has the text that it replaced, which the hook would read from the disk."""
    written = decode_or_none(_WRITTEN, row.tool_use_result) or _Written()
    edits = tuple(edit._replace(old=written.original_file) for edit in write.call.edits)
    return write._replace(call=write.call._replace(edits=edits))


def read_past_calls(head: Head, lines: Iterable[Line]) -> PastCalls:
    calls: list[PastCall] = []
    open_writes: dict[str, int] = {}
    for number, line in lines:
        wanted = b'"tool_use"' in line or (open_writes and b'"originalFile"' in line)
        row = decode_or_none(_ROW, line) if wanted else None
        if not (row and row.message and isinstance(row.message.content, list)):
            continue
        for block in row.message.content:
            if (index := open_writes.pop(block.tool_use_id, None)) is not None:
                calls[index] = _with_old_text(calls[index], row)
            if block.type != "tool_use" or block.name not in _TOOLS:
                continue
            # The host refused a call whose arguments have another shape.
            with suppress(TypeError):
                arguments = decode_or_none(_ARGUMENTS, block.input) or {}
                if call := tool_call(block.name, arguments, row.cwd or head.workspace):
                    if block.name == "Write":
                        open_writes[block.id] = len(calls)
                    calls.append(PastCall(call, block.id, number, row.timestamp, row.git_branch))
    return PastCalls(head.parent_id or head.session_id, calls)

"""Reads whole commands and edits from Claude Code's rows, for a guard's back-test."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from hosts.claude.rows import NULL, Message
from hosts.events import Head
from hosts.reader import Line, decode_or_none
from hosts.tool_calls import COMMAND_TOOLS, EDIT_TOOLS, PastCall, PastCalls, tool_call


class _Reply(Message, gc=False):
    id: str | None = None


class _Row(msgspec.Struct, rename="camel", gc=False):
    message: _Reply | None = None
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


def _with_result(past: PastCall, row: _Row, failed: bool) -> PastCall:
    """An edit's result has the file as it was, which the hook would read from the disk."""
    written = decode_or_none(_WRITTEN, row.tool_use_result) if past.call.edits else None
    call = past.call.within(lambda _: written.original_file if written else None)
    return past._replace(call=call, failed=failed)


def read_past_calls(head: Head, lines: Iterable[Line]) -> PastCalls:
    calls: list[PastCall] = []
    open_calls: dict[str, int] = {}
    for number, line in lines:
        row = decode_or_none(_ROW, line) if b'"tool_use' in line else None
        if not (row and row.message and isinstance(row.message.content, list)):
            continue
        for block in row.message.content:
            if (index := open_calls.pop(block.tool_use_id, None)) is not None:
                calls[index] = _with_result(calls[index], row, bool(block.is_error))
            if block.type != "tool_use" or block.name not in _TOOLS:
                continue
            # The host refused a call whose arguments have another shape.
            with suppress(TypeError):
                arguments = decode_or_none(_ARGUMENTS, block.input) or {}
                if call := tool_call(block.name, arguments, row.cwd or head.workspace):
                    open_calls[block.id], reply_id = len(calls), row.message.id or block.id
                    calls.append(
                        PastCall(call, block.id, number, row.timestamp, row.git_branch, reply_id)
                    )
    return PastCalls(head.parent_id or head.session_id, calls)

"""What a running session's transcript shows of a call, which no hook's payload says.

It serves Claude Code and Codex. The hook loads it, so it uses the standard library only.
"""

import json
import os
import re
import time

_TAIL_BYTES = 4 << 20
_FLUSH_SECONDS = 0.4
"""A host writes a call's row at about the time that it starts the hook."""
_CODEX_ROW = re.compile(rb'"type": ?"(?:function|custom_tool)_call(_output)?"')
_FAILURE = re.compile(
    rb'"is_error": ?true|"status": ?"(?:failed|declined)"|^.{0,400}?(?:exited with code -?[1-9]|'
    rb'blocked by PreToolUse hook|aborted by user|"Script failed)'
)


def _tail(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        return file.read()


def _line_at(text: bytes, position: int) -> bytes:
    end = text.find(b"\n", position)
    return text[text.rfind(b"\n", 0, position) + 1 : end] if end >= 0 else b""


def _claude_reply(text: bytes, call_id: str) -> str:
    position = text.find(f'"{call_id}"'.encode())
    row = json.loads(_line_at(text, position) or "{}") if position >= 0 else {}
    return str(row.get("message", {}).get("id", ""))


def _codex_reply(text: bytes, call_id: str) -> str:
    """Codex writes a reply's calls, then their outputs. The first call's id names the reply.

    A call made by a script has no row, and belongs to the calls that have no output yet.
    """
    first = b""
    for found in _CODEX_ROW.finditer(text):
        first = b"" if found[1] else first or _line_at(text, found.start())
        if first and f'"{call_id}"'.encode() in _line_at(text, found.start()):
            break
    else:
        first = first if call_id.startswith("exec-") else b""
    return str(json.loads(first)["payload"].get("call_id")) if first else ""


def reply_of(path: str, call_id: str, from_codex: bool) -> str:
    """An id for the model's reply that made this call. Empty if the transcript does not show it."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    while call_id and (text := _tail(path)) is not None:
        reply = (_codex_reply if from_codex else _claude_reply)(text, call_id)
        if reply or time.monotonic() > deadline:
            return reply
        time.sleep(0.02)
    return ""


def reports_failure(row: bytes) -> bool:
    """Whether a call's result says that it was refused, or ended with an error."""
    return bool(_FAILURE.search(row))


def has_failed(path: str, call_id: str) -> bool:
    text = (_tail(path) or b"") if call_id else b""
    rows = (
        _line_at(text, found.start())
        for found in re.finditer(re.escape(f'"{call_id}"').encode(), text)
    )
    results = (
        row for row in rows if re.search(rb'"(?:tool_result|item_completed|\w+_output)"', row)
    )
    return any(map(reports_failure, results))

"""Reads the end of a running session's transcript, for facts that hook payloads lack."""

import os
import re
import time
from collections.abc import Callable
from functools import cache, partial

_TAIL_BYTES = 4 << 20
_FLUSH_SECONDS = 0.4
"""How long to wait for a row: the host may write it just after it starts the hook."""
_RESULT = rb'"(?:tool_result|item_completed|\w+_output)"'
_FAILURE = (
    rb'"is_error": ?true|"status": ?"(?:failed|declined)"|^.{0,400}?(?:exited with code -?[1-9]|'
    rb'blocked by PreToolUse hook|aborted by user|"Script failed)'
)


@cache
def tail_of(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        return file.read()


def line_at(text: bytes, position: int) -> bytes:
    """Return the line that contains `position`, or b"" if it has no newline yet."""
    end = text.find(b"\n", position)
    return text[text.rfind(b"\n", 0, position) + 1 : end] if end >= 0 else b""


def wait_for(path: str, find: Callable[[bytes], str]) -> str:
    """Poll the file's tail until `find` returns non-empty text. Return "" on timeout."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    while (text := tail_of(path)) is not None:
        if (found := find(text)) or time.monotonic() > deadline:
            return found
        time.sleep(0.02)
        tail_of.cache_clear()
    return ""


def _outcome(call_id: str, text: bytes) -> str:
    """Return "failed" or "done", or "" if the call's result may not have been written yet."""
    needle = f'"{call_id}"'.encode()
    position = text.rfind(needle)
    outcome = "done" if position < 0 and len(text) >= _TAIL_BYTES else ""
    # Only the last rows that name the call can be its result.
    for _ in range(6):
        row = line_at(text, position) if position >= 0 else b""
        if re.search(_RESULT, row):
            if re.search(_FAILURE, row):
                return "failed"
            outcome = "done"
        start = max(position - (1 << 18), 0)
        position = text.rfind(needle, start, position) if position > 0 else -1
    return outcome


@cache
def has_failed(path: str, call_id: str) -> bool:
    """Whether a call's result in Claude Code or Codex says that it was refused or failed."""
    return wait_for(path, partial(_outcome, call_id)) == "failed"

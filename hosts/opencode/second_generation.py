"""Translates OpenCode 2's messages into the form of OpenCode 1, so that one reader serves both."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw, Struct

from hosts.opencode.rows import REFUSAL_WITH_REASON, REFUSALS, StoredMessage
from hosts.reading.rows import UNREADABLE, decode

_TOOLS = {"shell": "bash", "subagent": "task"}
_DECLINED = ("The user declined", "The user dismissed")
_DENIED_BY_A_RULE = "Permission denied"


class _Error(Struct):
    type: str = ""
    message: str = ""


class _Text(Struct):
    text: str = ""


class _State(Struct):
    status: str = ""
    input: Raw = Raw(b"{}")
    metadata: Raw = Raw(b"{}")
    content: list[_Text] = []
    error: _Error | None = None


class _Times(Struct):
    created: float | None = None
    completed: float | None = None


class _Part(_Text):
    type: str = ""
    name: str = ""
    state: _State | None = None
    time: _Times = msgspec.field(default_factory=_Times)


class _Model(Struct):
    provider: str = msgspec.field(default="", name="providerID")
    id: str = ""


class _File(Struct):
    mime: str = ""


class _Message(_Text):
    time: _Times = msgspec.field(default_factory=_Times)
    files: list[_File] = []
    model: _Model = msgspec.field(default_factory=_Model)
    content: list[_Part] = []
    error: _Error | None = None


_MESSAGE = msgspec.json.Decoder(_Message)
_PART = msgspec.json.Decoder(_Part)


def _error_text(error: _Error) -> str:
    """Return a call's error as OpenCode 1 words it, with any reason that the user typed."""
    if error.type == "permission.rejected" and not error.message.startswith(_DENIED_BY_A_RULE):
        return f"{REFUSALS[0]} {REFUSAL_WITH_REASON}{error.message}"
    return REFUSALS[0] if error.message.startswith(_DECLINED) else error.message


def _part(part: _Part) -> dict[str, object]:
    if (state := part.state) is None:
        return {"type": part.type, "text": part.text}
    outcome = {
        "status": state.status,
        "input": state.input,
        "metadata": state.metadata,
        "output": "\n".join(each.text for each in state.content),
        "error": _error_text(state.error) if state.error else "",
        "time": {"end": part.time.completed},
    }
    return {"type": "tool", "tool": _TOOLS.get(part.name, part.name), "state": outcome}


def translated(role: str, data: bytes, more_parts: Sequence[bytes]) -> StoredMessage:
    """Convert a message and its `session_part` rows. If damaged, return an undecodable message."""
    try:
        message = decode(_MESSAGE, data)
        content = message.content or [decode(_PART, each) for each in more_parts]
    except UNREADABLE:
        return StoredMessage(b"", [])
    was_stopped = message.error is not None and message.error.type == "aborted"
    info = {
        "role": role,
        "time": {"created": message.time.created},
        "providerID": message.model.provider,
        "modelID": message.model.id,
        "error": {"name": "MessageAbortedError"} if was_stopped else None,
    }
    parts = list(map(_part, content))
    if role == "user":
        parts = [{"type": "text", "text": message.text}]
        parts += [{"type": "file", "mime": file.mime} for file in message.files]
    return StoredMessage(msgspec.json.encode(info), list(map(msgspec.json.encode, parts)))

"""The one event model that every host's transcripts are read into."""

import sys
from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from hosts.base.calls import ToolCall

SessionKind = Literal["interactive", "headless", "subagent"]
EventKind = Literal[
    "user_text", "assistant_text", "tool_call", "tool_result", "file_edit", "interrupt", "approval"
]

Boundary = Literal["prompt", "finish", "compaction"]
"""Extra event kinds, added only when reading with `detail="calls"`.

`prompt`: a turn began with no human message. `finish`: a hook made the agent continue when it tried
to end its turn. `compaction`: the context was compacted.
"""

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
"""The pattern of most hosts' session ids."""

CUT = " […cut…] "
ANSWER_NOTE = "answers the question: "
REFUSAL_NOTE = "typed while refusing the call"
ARGUMENTS_NOTE = "arguments of the command "
USER_RAN = "the user ran the command "
RUN = "run: "
"""Starts the text of a tool call that is a command."""


class Head(Struct, frozen=True):
    """A transcript's identity (host, session id, workspace), read from its first rows."""

    host: str
    session_id: str
    workspace: str
    """Empty if the file holds only bookkeeping rows: no conversation has started in it."""
    kind: SessionKind
    remote: str | None = None
    parent_id: str | None = None
    """The session that it was forked from, or that started this subagent."""
    workspace_unknown: bool = False
    """True if there is a conversation but its folder is unknown, so `workspace` is empty."""


class Event(Struct, gc=False):
    """One step of a session. A `tool_result` is a failure, and an `approval` is a refusal."""

    kind: EventKind | Boundary
    line: int
    text: str
    path: str | None = None
    succeeded: bool | None = None
    """Whether a call or edit succeeded. None if the transcript gives no result for it."""
    stopped: bool = False
    """The human interrupted or refused this call or edit."""
    key: str | None = None
    """A stable id for a human message, if the host's data provides one."""
    at: str | None = None
    note: str | None = None
    """Context for a message: an attached image, a slash command, or the question it answers."""
    wrapped: str | None = None
    """The message before an app's wrapper was removed, if it had one.

    A message with no `key` is identified by a hash of this text, so stored ids stay valid when a
    later version of sca strips more wrappers.
    """
    folder: str | None = None
    """The working directory at this step, where the host records it."""
    past: "PastCall | None" = None
    """The full tool call. Set on a call's first event, and only with `detail="calls"`."""


class PastCall(Struct, gc=False):
    call: ToolCall
    id: str
    """The host's id for the call, or for the script that made it. A forked session keeps the id."""
    reply_id: str
    """The id of the model's reply, shared by all calls that the model made in that reply."""
    branch: str | None


class ReadOptions(NamedTuple):
    detail: Literal["evidence", "outline", "calls"] = "evidence"
    """`evidence`: every event, with long text clipped. `outline`: faster, and guarantees only
    messages and edits. `calls`: like `evidence`, plus each full call and each event's time."""
    message_chars: int = sys.maxsize
    observe: Callable[[bytes], object] | None = None
    """A callback that receives every byte read."""


class Transcript(Struct):
    """All that a reader saw in one file."""

    head: Head
    events: list[Event]
    lines: int
    unreadable_lines: int
    prompted: bool
    """A prompt of some known kind was seen, even one with no words, such as a slash command."""


def clip(text: str, limit: int) -> str:
    """Cut the middle out of a long text, between words so that no half of a secret is left."""
    if len(text) <= limit:
        return text
    start, end = text[: limit // 2], text[-(limit // 2) :]
    start = start[: max(start.rfind(" "), start.rfind("\n"), len(start) - 200, 0)]
    gaps = (end.find(" ", 0, 200), end.find("\n", 0, 200))
    end = end[min((gap for gap in gaps if gap >= 0), default=200) :]
    return start + CUT + end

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
"""What a reading of `calls` adds: a turn that no message starts, an end of a turn that a hook has
continued, and a compaction."""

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
    """Who a transcript belongs to, from its first rows."""

    host: str
    session_id: str
    workspace: str
    """Empty if the file holds only bookkeeping rows: no conversation has started in it."""
    kind: SessionKind
    remote: str | None = None
    parent_id: str | None = None
    """The session that it was forked from, or that started this subagent."""
    workspace_unknown: bool = False
    """`workspace` is empty although there is a conversation: nothing shows where it was held."""


class Event(Struct, gc=False):
    """One step of a session. A `tool_result` is a failure, and an `approval` is a refusal."""

    kind: EventKind | Boundary
    line: int
    text: str
    path: str | None = None
    succeeded: bool | None = None
    """For a call or an edit. None while no row has settled it."""
    stopped: bool = False
    """The human interrupted or refused this call or edit."""
    key: str | None = None
    """The host's own lasting name for a human message, where it has one."""
    at: str | None = None
    note: str | None = None
    """What came with a message: an image, a slash command, the question that it answers."""
    wrapped: str | None = None
    """The message before an app's wrapper was removed, if it had one.

    Receipts for messages with no `key` hash this text, so they stay valid when a later version of
    sca learns to remove another wrapper.
    """
    folder: str | None = None
    """The working directory at this step, where the host records it."""
    past: "PastCall | None" = None
    """The whole call, on the first event of each, if the session was read for its `calls`."""


class PastCall(Struct, gc=False):
    call: ToolCall
    id: str
    """The host's id for the call, or for the script that made it. A fork's copy has the same."""
    reply_id: str
    """The same for all the calls that the model made at once."""
    branch: str | None


class ReadOptions(NamedTuple):
    detail: Literal["evidence", "outline", "calls"] = "evidence"
    """`evidence` is every event, in brief. An `outline` is quicker, and has only messages and
    edits for certain. `calls` also keeps each call whole, and gives every event a time."""
    message_chars: int = sys.maxsize
    observe: Callable[[bytes], object] | None = None
    """Is given every byte that is read."""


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

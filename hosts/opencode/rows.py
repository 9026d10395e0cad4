"""The fields that sca reads of OpenCode's sessions, messages and parts.

The database, an export and the old file tree all hold these same objects.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from hosts.base.events import Head, SessionKind

Json = bytes | Raw
REFUSALS = ("The user rejected permission", "The user dismissed this question")
REFUSAL_WITH_REASON = "with the following feedback: "


class StoredMessage(NamedTuple):
    """A message and its parts, still undecoded, so that a damaged part can be skipped alone."""

    info: Json
    parts: Sequence[Json]


class Permission(Struct):
    permission: str = ""
    action: str = ""


class Session(Struct):
    id: str
    directory: str
    parent_id: str | None = msgspec.field(default=None, name="parentID")
    permission: list[Permission] | None = None

    def head(self) -> Head:
        kind: SessionKind = "interactive"
        if self.parent_id:
            kind = "subagent"
        # Only `opencode run`, which is headless, denies the tool for asking questions.
        elif Permission("question", "deny") in (self.permission or ()):
            kind = "headless"
        return Head("opencode", self.id, self.directory, kind, parent_id=self.parent_id)


class Times(Struct):
    created: float | None = None
    end: float | None = None


class Problem(Struct):
    name: str = ""


class Folders(Struct):
    cwd: str = ""


class ModelName(Struct, kw_only=True):
    provider: str = msgspec.field(default="", name="providerID")
    model_id: str = msgspec.field(default="", name="modelID")


class Message(ModelName):
    """An assistant message has its model in the inherited fields; a user message, in `model`."""

    role: str
    model: ModelName | None = None
    time: Times = msgspec.field(default_factory=Times)
    summary: Raw = Raw()
    """`true` for a compaction's summary. A user's message keeps a large diff here."""
    error: Problem | None = None
    path: Folders | None = None

    @property
    def is_summary(self) -> bool:
        return self.summary == Raw(b"true")

    @property
    def was_interrupted(self) -> bool:
        return self.error is not None and self.error.name == "MessageAbortedError"


class State(Struct):
    """The state of a tool call. Each tool has its own keys in `input` and `metadata`."""

    status: str = ""
    input: Raw = Raw(b"{}")
    metadata: Raw = Raw(b"{}")
    output: Raw = Raw(b'""')
    error: str = ""
    time: Times = msgspec.field(default_factory=Times)


class PartType(Struct):
    type: str


class Comment(Struct):
    comment: str = ""


class Metadata(Struct, rename="camel"):
    opencode_comment: Comment | None = None
    """A comment that the user wrote on a line in OpenCode's review view."""


class Part(PartType):
    metadata: Metadata | None = None
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None
    mime: str = ""
    overflow: bool | None = None
    tool: str = ""
    state: State | None = None


class Option(Struct):
    label: str = ""


class Question(Struct):
    question: str = ""
    options: list[Option] = []


class Asked(Struct):
    questions: list[Question] = []


class Outcome(Struct, rename="camel"):
    """What OpenCode's own tools note in `metadata`."""

    exit: int | None = None
    answers: list[list[str]] = []
    session_id: str | None = None
    """The session of the subagent that a `task` call started."""
    second_session_id: str | None = msgspec.field(default=None, name="sessionID")
    """The subagent's session, as OpenCode 2 names it."""


SESSION = msgspec.json.Decoder(Session)
PERMISSIONS = msgspec.json.Decoder(list[Permission])
MESSAGE = msgspec.json.Decoder(Message)
PART_TYPE = msgspec.json.Decoder(PartType)
PART = msgspec.json.Decoder(Part)
ASKED = msgspec.json.Decoder(Asked)
OUTCOME = msgspec.json.Decoder(Outcome)
TEXT = msgspec.json.Decoder(str)

"""The parts of Copilot CLI's events that sca reads, in a session's file or in its JSON output."""

import msgspec

from hosts.reading.reader import Timestamp
from hosts.reading.rows import decode, decode_or_none


class Context(msgspec.Struct, rename="camel"):
    cwd: str = ""
    repository: str | None = None
    repository_host: str | None = None
    host_type: str | None = None


class Attachment(msgspec.Struct, rename="camel"):
    path: str | None = None
    mime_type: str | None = None


class Result(msgspec.Struct):
    content: str = ""


class Error(msgspec.Struct):
    message: str = ""


class Shell(msgspec.Struct, rename="camel"):
    exit_code: int | None = None


class Response(msgspec.Struct):
    content: dict[str, object] | None = None
    """The value of each field of a form."""


class Usage(msgspec.Struct, rename="camel"):
    is_byok: bool = False
    """The user's own provider answered, and not GitHub."""
    byok_kind: str | None = None
    provider_type: str | None = None


class Data(msgspec.Struct, rename="camel"):
    """The fields of all event types that sca reads. Other types may reuse a name with any shape."""

    session_id: str = ""
    version: int = 1
    context: Context | None = None
    cwd: str | None = None
    detached_from_spawning_parent_session_id: str | None = None

    content: str | None = None
    transformed_content: str | None = None
    output: object = None
    source: str | None = None
    is_autopilot_continuation: bool = False
    attachments: list[Attachment] | None = None
    reason: str | None = None

    tool_call_id: str = ""
    parent_tool_call_id: str | None = None
    tool_name: str = ""
    arguments: msgspec.Raw = msgspec.Raw(b"{}")
    success: bool = True
    is_user_requested: bool = False
    result: Result | None = None
    error: Error | None = None
    shell_execution: Shell | None = None
    response: Response | None = None

    selected_model: str | None = None
    new_model: str | None = None
    model: str | None = None
    request_id: str | None = None
    usage: Usage | None = None

    message: str | None = None
    error_type: str | None = None
    status_code: int | None = None


_DATA = msgspec.json.Decoder(Data)


class Row(msgspec.Struct, rename="camel", gc=False):
    type: str
    id: str | None = None
    timestamp: Timestamp = None
    agent_id: str | None = None
    """Set on a subagent's rows, which lie among the session's own."""
    session_id: str | None = None
    raw_data: msgspec.Raw = msgspec.field(default=msgspec.Raw(b"{}"), name="data")

    def data(self) -> Data:
        """Decode the event's data. Raise `msgspec.ValidationError` for an unknown shape."""
        return decode(_DATA, self.raw_data)

    def data_or_nothing(self) -> Data:
        return decode_or_none(_DATA, self.raw_data) or Data()


ROW = msgspec.json.Decoder(Row)

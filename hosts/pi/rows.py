"""The parts of pi's rows that sca reads. Its JSON output holds the same messages."""

import msgspec

from hosts.reading.reader import Timestamp
from hosts.reading.rows import decode


class Block(msgspec.Struct, gc=False):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: msgspec.Raw = msgspec.Raw(b"{}")


_CONTENT: msgspec.json.Decoder[str | list[Block]] = msgspec.json.Decoder(str | list[Block])


class NestedCall(msgspec.Struct):
    """A call that another tool, such as a script, has made. It has no row of its own."""

    name: str = ""
    status: str = ""
    arguments: msgspec.Raw = msgspec.Raw(b"{}")


class NestedCalls(msgspec.Struct):
    calls: list[NestedCall] = []


class Message(msgspec.Struct, rename="camel", gc=False):
    role: str
    content: msgspec.Raw = msgspec.Raw(b"[]")
    """Decoded only when wanted: most of a file is the output of calls that went well."""
    timestamp: Timestamp = None
    provider: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str = ""
    is_error: bool = False
    nested_calls: NestedCalls | None = None

    @property
    def has_content(self) -> bool:
        return bytes(self.content).strip(b'[]" ') != b""

    def blocks(self) -> list[Block]:
        """Decode the message's content. Raise `msgspec.ValidationError` for an unknown shape."""
        content = decode(_CONTENT, self.content)
        return [Block("text", content)] if isinstance(content, str) else content


class Row(msgspec.Struct, rename="camel", gc=False):
    type: str
    id: str | None = None
    parent_id: str | None = None
    timestamp: Timestamp = None
    message: Message | None = None
    custom_type: str | None = None
    content: msgspec.Raw = msgspec.Raw(b"null")
    version: int = 1
    provider: str | None = None
    model_id: str | None = None


class Tree:
    """Follows a file's rows, to notice where the user went back to an earlier one."""

    def __init__(self) -> None:
        self._leaf: str | None = None

    def branches_at(self, row: Row) -> bool:
        """Whether the user went back to an earlier row here. Call it with each row, in order."""
        if row.type == "session" or row.id is None:
            return False
        leaf, self._leaf = self._leaf, row.id
        return leaf is not None and row.parent_id != leaf


def text_of(blocks: list[Block]) -> str:
    return "\n".join(block.text for block in blocks if block.type == "text")

"""The parts of Gemini CLI's rows that sca reads."""

import msgspec

_NULL = msgspec.Raw(b"null")


class Response(msgspec.Struct, gc=False):
    output: object = None
    error: object = None


class FunctionResponse(msgspec.Struct, gc=False):
    response: Response | None = None


class Part(msgspec.Struct, rename="camel", gc=False):
    text: str | None = None
    thought: bool | None = None
    function_response: FunctionResponse | None = None
    inline_data: msgspec.Raw = _NULL

    @property
    def is_attachment(self) -> bool:
        return self.inline_data != _NULL


Content = str | Part | list[Part | str] | None


class Option(msgspec.Struct):
    label: str = ""


class Question(msgspec.Struct, rename="camel"):
    question: str = ""
    type: str = ""
    options: list[Option] | None = None
    multi_select: bool = False


class Asked(msgspec.Struct):
    questions: list[Question] = []


class Call(msgspec.Struct, gc=False):
    id: str = ""
    name: str = ""
    status: str = ""
    args: msgspec.Raw = _NULL
    result: msgspec.Raw = _NULL


class Message(msgspec.Struct, rename="camel", gc=False):
    id: str = ""
    type: str = ""
    timestamp: str | None = None
    content: Content = None
    display_content: Content = None
    """What the human typed, where the CLI sent the model something else."""
    model: str | None = None
    tool_calls: list[Call] | None = None


class Changes(msgspec.Struct, rename="camel"):
    messages: list[Message] = []
    remove_ids: list[str] = []


class Row(Message, rename="camel", gc=False):
    """A line of a JSONL file: a message, or a change to the session."""

    set: Changes | None = msgspec.field(name="$set", default=None)
    patch: Changes | None = msgspec.field(name="$patch", default=None)


class Header(msgspec.Struct, rename="camel"):
    """The first line of a JSONL file, or the whole of a JSON file."""

    session_id: str
    project_hash: str
    kind: str | None = None
    messages: list[msgspec.Raw] | None = None


def parts_of(content: Content) -> list[Part]:
    items = content if isinstance(content, list) else [content]
    return [Part(item) if isinstance(item, str) else item for item in items if item]


def text_of(content: Content) -> str:
    return "".join(part.text for part in parts_of(content) if part.text and not part.thought)

"""The fields of Codex's rows that sca reads. `Raw` parts are decoded only when needed."""

from msgspec import Raw, Struct, field

NULL = Raw(b"null")


class Part(Struct, gc=False):
    type: str = ""
    text: str = ""


Content = str | list[Part] | None


class Change(Struct, gc=False):
    unified_diff: str = ""
    content: str = ""
    move_path: str | None = None


class Git(Struct, gc=False):
    branch: str | None = None


class Item(Struct, gc=False):
    type: str = ""
    id: str = ""
    status: str | None = None
    content: Content = None
    fragments: list[Part] | None = None
    command: list[str] | str = ""
    cwd: str = "."
    source: object = None
    changes: dict[str, Change] | None = None


class Payload(Struct, gc=False):
    type: str = ""
    role: str = ""
    content: Raw = NULL
    message: str | None = None
    images: list[Raw] | None = None
    local_images: list[Raw] | None = None
    turn_id: str | None = None
    cwd: str | None = None
    item: Item | None = None
    name: str = ""
    namespace: str | None = None
    call_id: str | None = None
    arguments: Raw = NULL
    input: str = ""
    action: Raw = NULL
    output: Raw = NULL
    success: bool | None = None
    changes: dict[str, Change] | None = None
    reason: str | None = None
    git: Git | None = None


class Row(Payload, gc=False):
    """A transcript row. In the oldest format, the payload's fields are at the top level."""

    timestamp: str | float | None = None
    payload: Payload | None = None


class Option(Struct):
    label: str = ""


class Question(Struct):
    id: str = ""
    question: str = ""
    options: list[Option] | None = None


class Asked(Struct):
    """The arguments of request_user_input."""

    questions: list[Question] = []


class Answer(Struct):
    answers: list[str] = field(default_factory=list)


class Answers(Struct):
    """The output of request_user_input."""

    answers: dict[str, Answer]


class Reply(Struct):
    """An answer to a question that the agent asked without waiting."""

    question: str = ""
    answer: str | None = None

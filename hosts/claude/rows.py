"""The fields of Claude Code's rows that sca reads. `Raw` parts are decoded only when needed."""

from msgspec import Raw, Struct, field

NULL = Raw(b"null")


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Raw = NULL
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = NULL


Content = str | list[Block] | None


class Message(Struct, gc=False):
    id: str | None = None
    content: Content = None


class Origin(Struct, gc=False):
    kind: str = "human"


class PermissionDecision(Struct, gc=False):
    source: str | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: Content = None
    command_mode: str = "prompt"
    hook_event: str | None = None
    content: Raw = NULL
    origin: Origin | None = None
    is_meta: bool | None = None


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: str | float | None = None
    message: Message | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    plan_content: str | None = None
    origin: Origin | None = None
    turn_origin: str | None = None
    tool_use_result: Raw = NULL
    user_feedback: str | None = None
    attachment: Attachment | None = None
    operation: str = ""
    content: Content = None
    tool_denial_kind: str | None = None
    permission_decision: PermissionDecision | None = None
    cwd: str | None = None
    git_branch: str | None = None


class EditResult(Struct, rename="camel"):
    original_file: str | None = None


class Option(Struct):
    label: str = ""


class Question(Struct):
    question: str = ""
    options: list[Option] = field(default_factory=list)


class Annotation(Struct):
    notes: str | None = None


class Answers(Struct):
    """The result of AskUserQuestion."""

    questions: list[Question] = field(default_factory=list)
    answers: dict[str, str | list[str]] = field(default_factory=dict)
    annotations: dict[str, Annotation] | None = None

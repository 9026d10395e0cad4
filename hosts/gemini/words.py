"""Separates what the user typed from the text that Gemini CLI adds as user messages."""

import re
from collections.abc import Iterator

import msgspec

from hosts.gemini.rows import Message, Question, parts_of, text_of
from hosts.reading.rows import decode_or_none
from hosts.reading.tags import inside, without

OWN_PROMPT = "This message is from sca"
"""The prefix of sca's own prompts. It identifies the sessions that `sca run --record` saves."""
SHELL_ESCAPE = "I ran the following shell command:"
INTERRUPTS = ("Request cancelled", "User cancelled the request")
REFUSALS = ("User denied execution", "User did not allow tool call")
PLAN_REJECTED = "Plan rejected."

_INJECTED = (
    SHELL_ESCAPE,
    "<session_context>",
    "<state_snapshot>",
    "<scratchpad>",
    "System: ",
    "[System: ",
    "[Function Response: ",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "User has manually exited Plan Mode. Switching to ",
    "Plan approved. Switching to ",
    "- **Workspace Directories:**",
)
_CONTINUE = "Please continue."
_STEERING = "User steering update:"
_REFERENCED = re.compile(r"--- Content from referenced \w+ ---")
_HOOK_CONTEXT = re.compile(r"<(hook_context)>")
_COMMAND = re.compile(r"(/[\w:.-]+)(?:\s+|$)")


class _Answers(msgspec.Struct):
    answers: dict[str, str]


_ANSWERS = msgspec.json.Decoder(_Answers)


def typed(message: Message) -> str:
    """The human's words in a `user` message, if there are any."""
    parts = parts_of(message.display_content or message.content)
    texts = [part.text for part in parts if part.text]
    if hints := [inside("user_input", text) for text in texts if text.startswith(_STEERING)]:
        return "\n".join(hints)
    # Any other text beside a tool's result is more of that result.
    if any(part.function_response for part in parts):
        return ""
    own = "\n".join(text for text in texts if not text.lstrip().startswith(_INJECTED))
    own = without(_HOOK_CONTEXT, _REFERENCED.split(own, maxsplit=1)[0]).strip()
    return "" if own == _CONTINUE else own


def slash_command(message: Message, text: str) -> tuple[str, str] | None:
    """The name and arguments of a command that the CLI replaced with a template."""
    found = _COMMAND.match(text)
    if found is None or text_of(message.content).lstrip().startswith(text):
        return None
    return found[1], text[found.end() :]


def plan_feedback(output: str) -> str:
    feedback = output.partition("User feedback: ")[2]
    return feedback.rsplit("\n\nThe plan is stored at:", 1)[0].strip()


def typed_answers(questions: list[Question], output: str) -> Iterator[tuple[str, str]]:
    """Each question with the answer that was typed. Picking an option is not typing."""
    result = decode_or_none(_ANSWERS, output[output.find("{") : output.rfind("}") + 1])
    for index, question in enumerate(questions if result else ()):
        answer = result.answers.get(str(index), "") if result else ""
        labels = [option.label for option in question.options or ()]
        # Several picks come first, joined by commas, and any typed words follow them.
        for label in ["Yes", "No"] if question.type == "yesno" else labels:
            if answer == label or (question.multi_select and answer.startswith(f"{label}, ")):
                answer = answer[len(label) + 2 :]
        if answer.strip():
            yield question.question, answer.strip()

"""Extracts what the user typed from the wrappers that Codex and its editors add to a prompt."""

import re
from collections.abc import Iterator

import msgspec

from hosts.codex.rows import Answers, Content, Question, Reply
from hosts.reading.rows import decode_or_none
from hosts.reading.tags import inside, unwrap

SHELL_COMMAND = "<user_shell_command>"

_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<skill>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<recommended_plugins>",
    SHELL_COMMAND,
    "<image>",
    "<image ",
    "</image>",
)
_REQUEST = "## My request for Codex:"
_SHORT_REQUEST = "\n## My request:"
_EDITOR_CONTEXT = re.compile(r"# [^\n]+:\s*\n|<[\w-]*context\b")
_AUTOMATIC = ("<heartbeat>", "<codex_delegation>", "<codex_internal_context", "<hook_prompt")
_REPLY_TAG = "send_user_message_question_reply"
_REPLIES = msgspec.json.Decoder(list[Reply])
_COMMENT_HEADING = re.compile(r"^## Comment \d+$", re.MULTILINE)
_EDITOR_SECTION = re.compile(r"^# \S", re.MULTILINE)


def text_of(content: Content) -> str:
    if not isinstance(content, list):
        return content or ""
    return "\n".join(part.text for part in content if part.text)


def typed(content: Content) -> str:
    """What is left of a prompt without injected blocks and the editor's context."""
    blocks = [part.text for part in content] if isinstance(content, list) else [content or ""]
    text = "\n".join(each for each in blocks if each and not each.lstrip().startswith(_INJECTED))
    return _request(text, _REQUEST)


def unwrapped(text: str) -> tuple[str, str]:
    """The human's part of a prompt that an app sent or wrapped, and the question it answers."""
    text = unwrap(text)
    if _EDITOR_CONTEXT.match(text):
        text = _request(text, _SHORT_REQUEST)
    if text.startswith(_AUTOMATIC):
        return "", ""
    if text.startswith(f"<{_REPLY_TAG}>") and (
        replies := decode_or_none(_REPLIES, inside(_REPLY_TAG, text))
    ):
        answers = "\n".join(reply.answer for reply in replies if reply.answer)
        return answers.strip(), " ".join(reply.question for reply in replies)
    return text, ""


def _request(text: str, heading: str) -> str:
    """Return the text after `heading`, preceded by any diff comments found before the heading."""
    context, found, request = text.partition(heading)
    if not found:
        return text.strip()
    return "\n\n".join([*_diff_comments(context), request.strip()]).strip()


def _diff_comments(context: str) -> Iterator[str]:
    for comment in _COMMENT_HEADING.split(context.partition("# Diff comments:")[2]):
        place, found, body = comment.partition("\nComment:\n")
        yield from filter(None, [_EDITOR_SECTION.split(body if found else place)[0].strip()])


def typed_answers(questions: list[Question], result: Answers) -> Iterator[tuple[str, str]]:
    """Each question with the words that were typed for it, rather than picked from a list."""
    for question in questions:
        labels = {"None of the above", *(option.label for option in question.options or ())}
        given = result.answers.get(question.id)
        for answer in given.answers if given else ():
            if answer not in labels and (words := answer.removeprefix("user_note:").strip()):
                yield question.question, words

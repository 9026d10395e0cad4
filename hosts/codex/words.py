"""Picks the human's own words out of the envelopes that Codex and its editors add."""

import re
from collections.abc import Iterator

from hosts.codex.rows import Answers, Content, Question

_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<skill>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<user_shell_command>",
    "<image>",
    "<image ",
    "</image>",
)
_REQUEST = "## My request for Codex:"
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
    context, found, request = text.partition(_REQUEST)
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

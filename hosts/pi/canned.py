"""Recognises the prompts that pi's templates and extensions write. pi stores them as the user's."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hosts.base.files import text_or_nothing
from hosts.pi.extensions import sources_in

_FRONTMATTER = re.compile(r"\A---\r?\n.*?\n---", re.DOTALL)
_ARGUMENT = re.compile(r"\$(?:\d+|@|ARGUMENTS|\{[^}]*\})")
_LEAST_TEMPLATE_CHARS = 10
_SENT = re.compile(
    r"""sendUserMessage\(\s*["'`]([^"'`\\$\n]{6,})|["'`]([^"'`\\$\n]{40,})|`(Task: )\$\{"""
)
"""Matches the start of a prompt in an extension's source: a `sendUserMessage` argument, any long
string, or a subagent's task."""


@cache
def _templates(config: Path) -> dict[str, list[str]]:
    """Map each prompt template's name to the literal text around its `$1`-style placeholders."""
    bodies = {
        p.stem: _FRONTMATTER.sub("", text_or_nothing(p).replace("\r\n", "\n")).strip()
        for p in config.glob("prompts/*.md")
    }
    parts = {name: _ARGUMENT.split(body) for name, body in bodies.items()}
    return {k: v for k, v in parts.items() if len("".join(v)) >= _LEAST_TEMPLATE_CHARS}


@cache
def _openings(config: Path) -> tuple[str, ...]:
    texts = map(text_or_nothing, sources_in(config))
    sending = (text for text in texts if "sendUserMessage" in text or "`Task: ${" in text)
    return tuple(found[found.lastindex or 0] for text in sending for found in _SENT.finditer(text))


def _arguments(text: str, parts: list[str]) -> list[str] | None:
    """Return the arguments filled in between a template's literal `parts`. None if no match."""
    if not text.startswith(parts[0].strip()):
        return None
    between = []
    for part in filter(None, map(str.strip, parts)):
        before, found, text = text.partition(part)
        if not found:
            return None
        between.append(before.strip())
    return list(dict.fromkeys(filter(None, [*between, text.strip()])))


def typed_part(text: str, configs: Sequence[Path]) -> tuple[str, str]:
    """The user's own words in a prompt, and the name of the template that they were put in."""
    for config in configs:
        if text.startswith(_openings(config)):
            return "", ""
        for name, parts in _templates(config).items():
            if (arguments := _arguments(text, parts)) is not None:
                return " ".join(arguments), name
    return text, ""

"""Finds secrets that follow a name such as `DB_PASSWORD`, in code, settings or prose."""

import re
from collections.abc import Iterator

from pipeline.base.secrets.names import MENTION, Kind, kind_of
from pipeline.base.secrets.values import (
    Span,
    is_secret,
    is_shell_secret,
    unmistakable_after,
    value_at,
)

_NAME_START = re.compile(r"(?:(?i:api|access|secret|private|license) )?[\w.-]*+\Z", re.ASCII)
_ORDINARY_WORDS = ("pass", "pwd")
"""Names that seldom announce a password: `pass` is a verb, and `pwd` a folder."""
_CLOSE = r"""[\\"'`*\])]{0,4}+"""
_WRAPPER = r"(?:\[\]byte|[\w.]{0,12}(?:Secret|[sS]tr|from|of|Some)[\w:]{0,12})"
_ASSIGN = r"(?:[:?|]{0,2}=>?|[:：]|->|<-)"
_IS = (
    r"(?:\b(?:is|was|are|be|to|as|now|ist|lautet|es|est|é)\b ?){1,3}[:：]?"
    r"|[\u4e00-\u9fff]{0,4}?[是为為成]了?[:：]?|[はが은는]|[—-] "
)
# What may stand between a name and its value. Each is tried, until one leads to a secret.
_LINKS = tuple(
    re.compile(link, re.ASCII)
    for link in (
        # `api_key: str = "X"`, `var token string = "X"`, `char key[32] = "X"`
        r"(?:\??: ?[&\w][\w\[\]<>|.' ?]{0,30}?| string|\[\d{0,4}\]) ?= ?",
        # `name: DB_PASSWORD` and then `value: X`, in YAML, JSON, XML, Terraform or a command
        rf"{_CLOSE}(?:</\w{{1,10}}>)?[\s,{{]{{0,40}}+(?:type *= *string\s{{1,40}})?"
        r"""[\\"'<-]{0,2}(?:[Vv]alue|default|body|string|secret-string)"""
        r"""[\\"']{0,2} {0,20}[:=> ] ?""",
        rf"{_CLOSE}[ \t]{{0,40}}+{_ASSIGN}[*]{{0,2}}(?: ?[|>]-?(?=\s))?\s{{0,40}}+"
        rf"(?:(?:Bearer|Basic|Token|token|Bot) )?(?:(?:new )?{_WRAPPER}\((?=[\"']))?",
        # A default, as in `getenv("API_KEY", "X")`, `env.TOKEN || "X"` or `${DB_PASSWORD:-X}`
        rf"""{_CLOSE} ?(?:,|\|\||\?\?|\?:|or)\s{{0,20}}+(?:default ?= ?)?(?=\\?["'])|:-""",
        rf"""{_CLOSE}>(?:<!\[CDATA\[)?(?=[^<\n]{{0,200}}<|[^<\n]{{200}})|\((?=["'])""",
        rf"{_CLOSE}(?: (?:for|of|to|on|at|in|de|für)(?: [\w@.-]{{1,30}}){{1,4}}?)? ?"
        rf"(?:{_IS}|:)[ *]{{0,3}}",
        rf"{_CLOSE}[ \t]{{1,20}}+(?:\| {{1,20}})?|(?<![!-~])",
    )
)
_SHELL_VALUE = re.compile(r"""=((?![\w.]+[(\[]["'])[!#-&(-\[\]-_a-~]{1,200}+)""")
_REST_OF_LONG_VALUE = re.compile(r"[\w+/=.~%-]*", re.ASCII)
_END_OF_LINE = re.compile(r"[ \t\r]{0,20}(?:\n|\Z| #)")


def _is_literal(text: str, name: Span, link: str, value: Span, quoted: bool) -> bool:
    """Whether the value is written as data, and so is no variable or part of a sentence."""
    spelled, before = text[slice(*name)], text[max(name[0] - 3, 0) : name[0]]
    has_operator = bool(re.search("[:=：>]", link))
    if quoted and "," in link[:3] and not has_operator:
        # In a list, such as `["password", "email"]`, the next string is only another name.
        return "(" in before and spelled not in _ORDINARY_WORDS
    if quoted:
        return has_operator or not (text[value[0] - 1] == "`" or spelled.lower() in _ORDINARY_WORDS)
    if link.endswith((">", ":-")) and not link.endswith(("=>", "->")):
        return True
    if spelled.startswith("-") and link in (" ", "="):
        return True
    if link == "=" and (spelled.isupper() or before.endswith((";", "?", "&"))):
        return True
    is_one_word = re.fullmatch("[A-Za-z][a-z-]+", text[slice(*value)])
    return bool(is_one_word and has_operator and _END_OF_LINE.match(text, value[1]))


def _secret_after(text: str, name: Span) -> Span | None:
    spelled = text[slice(*name)]
    is_test_result = text.startswith(("PASS:", "PASS "), name[0])
    if is_test_result or not (kind := kind_of(spelled)):
        return None
    shell = spelled.isupper() and kind is not Kind.VAGUE and _SHELL_VALUE.match(text, name[1])
    if shell and is_shell_secret(shell[1]):
        return shell.span(1)
    for pattern in _LINKS:
        link = pattern.match(text, name[1])
        if link and (found := value_at(text, link.end())):
            span, quoted = found
            if spelled.lower() in _ORDINARY_WORDS and text[span[0] - 1] == "`":
                continue
            literal = _is_literal(text, name, link[0], span, quoted)
            if is_secret(text[slice(*span)], kind, literal):
                return span
    if kind is Kind.VAGUE or spelled.lower() in _ORDINARY_WORDS:
        return None
    return unmistakable_after(text, name[1], kind)


def _whole(text: str, span: Span) -> Span:
    """Extend a span to the end of a long value, since `value_at` reads at most 200 characters."""
    rest = _REST_OF_LONG_VALUE.match(text, span[1])
    return (span[0], rest.end()) if rest and span[1] - span[0] > 190 else span


def named_secrets(text: str) -> Iterator[Span]:
    # Lower-casing `İ` would add a character, and shift every later position.
    position, lower = 0, text.replace("İ", "I").lower()
    while mention := MENTION.search(lower, position):
        start = _NAME_START.search(text, max(mention.start() - 40, 0), mention.start())
        position = mention.end()
        if span := _secret_after(text, ((start or mention).start(), position)):
            yield (span := _whole(text, span))
            position = span[1]

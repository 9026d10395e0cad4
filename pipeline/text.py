"""Keeps other people's text as text, in a terminal and in Markdown."""

import re

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_INLINE = re.compile(
    r"(?P<code>(?<![`\\])`[^`]+`(?!`))|(?P<mention>(?<![\w/])@[\w~./][^\s`<]*)|<(?=[A-Za-z/!?])|!(?=\[)"
)
_BLOCK_START = re.compile(
    r"^(\s*(?:(?:[-+*>]|\d+[.)])\s+)*+)(?=```|~~~|#+(?:\s|$)|[-=_*][-=_* ]*$)"
)


def printable(text: str) -> str:
    """Show control and direction characters as escapes, instead of obeying them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def folded(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    text = folded(text)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _inline(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found["mention"]:
        # Claude Code would import the file that a bare @path names.
        return f"`{found[0]}`"
    return "&lt;" if found[0] == "<" else "&#33;"


def markdown(text: str, indent: str = "") -> str:
    """Text that opens no heading, fence, HTML, image or import. Later lines are indented."""
    lines = printable(text).replace("<!--", "&lt;!--").strip().split("\n")
    inert = (_BLOCK_START.sub(r"\1\\", _INLINE.sub(_inline, line)) for line in lines)
    return "\n".join((indent * bool(n) + line).rstrip() for n, line in enumerate(inert))


def markdown_line(text: str) -> str:
    return markdown(folded(text))


def blockquote(text: str) -> str:
    return "> " + markdown(text, "> ")

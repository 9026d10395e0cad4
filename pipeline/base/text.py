"""Keeps other people's text as text, in a terminal and in Markdown."""

import re

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_OWN_MARKER = re.compile(r"<(?=!--\s*sca:)")
# Agents read the raw file, so code is left exactly as it is, and the rest gains only backslashes.
_MARKUP = re.compile(
    r"""
      (?P<code>
          ^(?P<fence>`{3,}+)[^`\n]*\n (?:.*\n)*? [ \t]*(?P=fence)`*[ \t]*$
        | (?<!`)(?P<ticks>`{1,2}+)(?!`) [^`\n]+ (?P=ticks)(?!`)
        | \\\S
      )
    | (?P<mention>(?<![\w/])@[\w~./][^\s`]*)
    | (?P<lead>^[ \t]*+(?:(?:[-+*]|\d+[.)])[ \t]+(?![-*_ ]*$)|>[ \t]*)*+)
      (?P<opener>~(?=~~)|\#(?=\#*(?:\s|$))|[-=_*](?=[-=_* ]*$))
    | ` | <(?=[A-Za-z/!?]) | \[(?<=!\[)
    """,
    re.MULTILINE | re.VERBOSE,
)


def printable(text: str) -> str:
    """Show control and direction characters as escapes, instead of obeying them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def folded(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    text = folded(text)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _inert(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found["mention"]:
        # Claude Code would import the file that a bare @path names. Backticks must not touch.
        before = " " * found.string.endswith("`", 0, found.start())
        return f"{before}`{found[0]}`" + " " * found.string.startswith("`", found.end())
    return f"{found['lead'] or ''}\\{found['opener'] or found[0]}"


def markdown(text: str, indent: str = "") -> str:
    """Text that opens no heading, HTML, image or import, and leaves no fence open.

    Lines after the first are indented.
    """
    inert = _MARKUP.sub(_inert, _OWN_MARKER.sub("&lt;", printable(text).strip()))
    return "\n".join((indent * bool(n) + line).rstrip() for n, line in enumerate(inert.split("\n")))


def markdown_line(text: str) -> str:
    return markdown(folded(text))


def blockquote(text: str) -> str:
    return "> " + markdown(text, "> ")

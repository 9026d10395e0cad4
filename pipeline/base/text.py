"""Escapes untrusted text for a terminal or Markdown, and other small text helpers."""

import re

from pipeline.base.invisible import replace_invisible

# Controls, surrogates and private-use characters. The last are icons in some fonts, and blanks in
# others.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\uf8ff\U000f0000-\U0010ffff]")
_BLANK_LINES = re.compile(r"\n{3,}")
_WIDE_GAP = re.compile(r"([^\S\n]{32})[^\S\n]+")
_BRAILLE_BLANK = "\u2800"
_CODE_OR_COMMENT = re.compile(r"(`[^`\n]*`)|<!--.*?(?:-->|\Z)", re.DOTALL)
_TERM = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]{3,}")
_OWN_MARKER = re.compile(r"<(?=!--\s*sca:)")
# Finds the Markdown that must be escaped. Code is matched only to be left unchanged. Each branch
# scans the text once, to keep the time linear.
_MARKUP = re.compile(
    r"""
      (?P<code>
          ^(?P<fence>`{3,}+)[^`\n]*\n (?:(?!(?P=fence)).*\n)*? [ \t]*(?P=fence)`*[ \t]*$
        | (?<!`)(?P<ticks>`{1,2}+)(?!`) [^`\n]+ (?P=ticks)(?!`)
        | \\\S
      )
    | (?P<mention>(?<![\w/"'(“‘])@[\w~./](?:[^\s`]*[^\s`.,;:!?)"'])?)
    | (?P<lead>^[ \t]*+(?:
          (?:[-+*]|\d+[.)]) [ \t]++ (?![-*_ ]*+$) (?:[-*][ ]++(?!\t))*+
        | >[ \t]*
      )*+)
      (?P<opener>~(?=~~)|\#(?=\#*(?:\s|$))|[-=_*](?=[-=_* ]*$))
    | ` | <(?=[A-Za-z/!?]) | \[(?<=!\[)
    """,
    re.MULTILINE | re.VERBOSE,
)


def _escape(character: str) -> str:
    return ascii(character)[1:-1]


def printable(text: str) -> str:
    """Show control and invisible characters as escapes, instead of obeying or hiding them."""
    text = _CONTROL.sub(lambda found: _escape(found[0]), text.replace("\r\n", "\n"))
    return replace_invisible(text, _escape)


def visible(text: str) -> str:
    """Reduce a text to what a reader can see of it.

    Invisible characters are dropped, control characters become escapes, and no run of blanks is
    left that could push other words out of sight.
    """
    shown = replace_invisible(text, lambda _: "").replace(_BRAILLE_BLANK, " ")
    lines = "\n".join(line.rstrip() for line in shown.splitlines()).strip()
    return _WIDE_GAP.sub(r"\1", _BLANK_LINES.sub("\n\n", printable(lines)))


def without_comments(text: str) -> str:
    """Remove the HTML comments that are not in code. Every line keeps its number."""
    return _CODE_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def terms_in(text: str) -> set[str]:
    """The text's case-folded words of three or more characters, and each CJK character."""
    return set(_TERM.findall(text.casefold()))


def folded(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    text = folded(text)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _inert(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found["mention"]:
        # Claude Code imports the file that a bare @path names, so wrap it in backticks. Add a space
        # next to an existing backtick, or the two would merge into one delimiter.
        before = " " * found.string.endswith("`", 0, found.start())
        return f"{before}`{found[0]}`" + " " * found.string.startswith("`", found.end())
    return f"{found['lead'] or ''}\\{found['opener'] or found[0]}"


def markdown(text: str, indent: str = "") -> str:
    """Escape text so that it starts no heading, HTML, image, @import or unclosed code fence.

    Lines after the first are prefixed with `indent`.
    """
    inert = _MARKUP.sub(_inert, _OWN_MARKER.sub("&lt;", printable(text).strip()))
    return "\n".join((indent * bool(n) + line).rstrip() for n, line in enumerate(inert.split("\n")))


def markdown_line(text: str) -> str:
    return markdown(folded(text))


def blockquote(text: str) -> str:
    return "> " + markdown(text, "> ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")

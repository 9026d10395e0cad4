"""The text of an instruction file as Claude Code reads it, and the files that it imports."""

import re
from collections.abc import Iterator
from functools import lru_cache

_FRONTMATTER = re.compile(r"\A---[ \t]*\r?\n(.*?\n)?---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\\#\0])+)")


def _split(text: str) -> tuple[str, str]:
    """The frontmatter and the rest."""
    text = text.removeprefix("\ufeff")
    found = _FRONTMATTER.match(text)
    return (found[1] or "", text[found.end() :]) if found else ("", text)


def is_blank(text: str) -> bool:
    """Whether nothing is left once Claude Code has dropped frontmatter and comments."""
    return not _COMMENT.sub("", _split(text)[1]).strip()


def is_conditional(text: str) -> bool:
    """Whether a file in `rules/` is loaded only once the agent touches certain paths."""
    return re.search(r"^paths\s*:", _split(text)[0], re.MULTILINE) is not None


def _prose(markdown: str) -> Iterator[str]:
    """Each run of text that is not code, HTML or a comment."""
    from markdown_it import MarkdownIt

    for token in MarkdownIt("commonmark").disable("text_join").parse(markdown):
        if token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            yield _COMMENT.sub("", token.content)
        run = ""
        for child in token.children or ():
            if child.type in ("text", "text_special"):
                run += child.markup or child.content
            else:
                yield run
                run = ""
        yield run


@lru_cache(maxsize=256)
def imported_names(text: str) -> list[str]:
    """The path in each `@path` that starts a word."""
    runs = _prose(_split(text)[1]) if "@" in text else ()
    return [name.replace("\\ ", " ") for run in runs for name in _IMPORT.findall(run)]

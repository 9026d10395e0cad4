"""A rule as a list item in sca's block: how it is written, tagged and recognised again."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from textwrap import dedent

from pipeline.base import ids
from pipeline.base.ids import short_id
from pipeline.base.text import folded, markdown
from pipeline.storage.ledger import Rule
from pipeline.storage.records import Wording

_HASH_DIGITS = 4
_TAG = re.compile(r"<!--\s*([0-9a-f]{7}):([0-9a-f]{4})\s*-->")
"""The tag at the end of a rule: a prefix of its id, and a hash of its text."""
_LONG_TAG = re.compile(r"\s*<!-- sca:rule-([0-9a-f]{16}) ([0-9a-f]{8}) -->\s*")
"""The tag that older versions of sca wrote, on the line before a rule."""
_BULLET = re.compile(r"[ \t]*(?:[-+*]|\d+[.)])(?:[ \t]+|$)")
_NEW_BLOCK = re.compile(r"#|<!--|```|~~~")
_ENDS_IN_CODE = re.compile(r"\n(?: *(?:```|\|)| {6}).*\Z")

_CODE = re.compile(r"(?P<fence>`{3,})(?P<block>.*?)(?P=fence)|(?<![\\`])`(?P<span>[^`]+)`", re.S)
_LAYOUT = re.compile(r"^(?:[ \t]*+(?:(?:[-+*]|\d+[.)])(?=\s)|>))+|^[-|: \t]+$|[\\*_`]", re.M)
_CODE_LAYOUT = re.compile(r"""["';,()]""")


def gist(text: str) -> str:
    """Strip all that a Markdown formatter may change, so that two texts can be compared."""
    parts, done = [], 0
    text = text.replace("\r", "")
    for code in _CODE.finditer(text):
        parts.append(html.unescape(_LAYOUT.sub("", text[done : code.start()] + "`")))
        # Prettier also reformats fenced code, so ignore its quotes and punctuation.
        parts.append(code["span"] or _CODE_LAYOUT.sub("", code["block"]))
        done = code.end()
    parts.append(html.unescape(_LAYOUT.sub("", text[done:])))
    return "".join("".join(parts).split())


def _hash(text: str) -> str:
    return ids.digest(text.encode())[:_HASH_DIGITS]


def _body(wording: Wording) -> str:
    text = _TAG.sub(lambda tag: f"&lt;{tag[0][1:]}", markdown(wording.full_text, "  "))
    return f"- {text}"


def gist_of(wording: Wording) -> str:
    return gist(_body(wording))


def _has_lookalike(rule: Rule) -> bool:
    """Whether an earlier wording differs from the current one only in formatting."""
    body, earlier = _body(rule.wording), {_body(event.wording) for event in rule.history}
    return any(each != body and gist(each) == gist(body) for each in earlier)


def _tag_hash(rule: Rule) -> str:
    """Hash a rule's text for its tag, ignoring formatting.

    If an earlier version differs only in formatting, hash the exact text, to tell them apart.
    """
    body = _body(rule.wording)
    return _hash(body if _has_lookalike(rule) else gist(body))


@dataclass(frozen=True)
class Item:
    """Whole lines of the block: a rule with its tag, or anything else."""

    text: str
    digits: str = ""
    """The prefix of the rule's id that is in the tag. Empty if this is not a rule."""
    hash: str = ""

    @property
    def short_id(self) -> str:
        return short_id(self.digits)

    @property
    def has_long_tag(self) -> bool:
        return len(self.digits) > ids.TAG_DIGITS

    @cached_property
    def _body(self) -> str:
        return self.text.partition("\n")[2] if self.has_long_tag else _TAG.sub("", self.text)

    @cached_property
    def gist(self) -> str:
        return gist(self._body)

    @property
    def matches_tag(self) -> bool:
        """Whether the text is still the one that the tag was made for."""
        if self.has_long_tag:
            return ids.digest(folded(self._body).encode()).startswith(self.hash)
        return _hash(self.gist) == self.hash

    def says(self, wording: Wording) -> bool:
        return self.gist == gist_of(wording)

    def is_current(self, rule: Rule) -> bool:
        """Whether this is the rule's latest wording, as written or as a formatter has left it."""
        return self.says(rule.wording) and (
            not _has_lookalike(rule) or self.hash == _tag_hash(rule)
        )

    @property
    def words(self) -> str:
        """The rule as a person reads it, without its bullet and its tag."""
        first, _, rest = self._body.strip().partition("\n")
        lines = [_BULLET.sub("", first, count=1) if _BULLET.match(first) else first]
        lines += dedent(rest.replace("\r", "")).split("\n")
        return "\n".join(line.rstrip() for line in lines).strip()


def item_for(rule: Rule, newline: str = "\n") -> Item:
    body, digits, text_hash = _body(rule.wording), rule.tag, _tag_hash(rule)
    # A tag on the line of a closing fence or table row would break it, so use a new paragraph.
    gap = "\n\n  " if _ENDS_IN_CODE.search(body) else " "
    text = f"{body}{gap}<!--{digits}:{text_hash}-->\n"
    return Item(text.replace("\n", newline), digits, text_hash)


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


def _list_item_end(lines: list[str], start: int) -> int:
    """The index after the last line of the list item that begins at `start`."""
    end = start + 1
    for index in range(end, len(lines)):
        line = lines[index]
        if not line.strip():
            continue
        runs_on = index == end and not (_BULLET.match(line) or _NEW_BLOCK.match(line.lstrip()))
        if _LONG_TAG.fullmatch(line) or not (runs_on or _indent(line) > _indent(lines[start])):
            break
        end = index + 1
    return end


def _rule_with_long_tag(lines: list[str], start: int) -> Item | None:
    tag = _LONG_TAG.fullmatch(lines[start])
    first = next((n for n in range(start + 1, len(lines)) if lines[n].strip()), None)
    if not tag or first is None or _LONG_TAG.fullmatch(lines[first]):
        return None
    text = "".join(lines[start : _list_item_end(lines, first)])
    return None if _TAG.search(text) else Item(text, tag[1], tag[2])


def _rule(lines: list[str], start: int) -> Item | None:
    if not (_BULLET.match(lines[start]) or _TAG.search(lines[start])):
        return None
    end = _list_item_end(lines, start)
    for index in range(start, end):
        if tag := _TAG.search(lines[index]):
            # Indented lines after the tag belong to the rule, until a bullet, which the user added.
            after = range(index + 1, end)
            stops = (n for n in after if _BULLET.match(lines[n]) or not lines[n].startswith("  "))
            return Item("".join(lines[start : next(stops, end)]), tag[1], tag[2])
    return None


def parse_items(lines: list[str]) -> Iterator[Item]:
    """Each rule, and each other line, in order."""
    index = 0
    while index < len(lines):
        item = _rule_with_long_tag(lines, index) or _rule(lines, index) or Item(lines[index])
        index += item.text.count("\n")
        yield item

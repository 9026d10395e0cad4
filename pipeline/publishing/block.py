"""sca's block in an instruction file. Every byte outside it is left as it is."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from hosts.errors import ScaError
from pipeline.base import ids
from pipeline.base.text import folded, markdown
from pipeline.storage.ledger import Rule

BEGIN = "<!-- sca:begin -->"
END = "<!-- sca:end -->"
_HEADING = "## Rules from past corrections"
_MARKER = re.compile(r"(?:^|(?<=\A\ufeff))[ \t]*<!--\s*sca:(begin|end)\s*-->[ \t]*(?=\r?$)", re.M)
_TAG = re.compile(r"^[ \t]*<!-- sca:(rule-[0-9a-f]{16}) ([0-9a-f]{8}) -->[ \t]*\r?\n", re.M)


@dataclass(frozen=True)
class _Item:
    """A rule as the file has it, tag and all."""

    rule_id: str
    text: str
    edited: bool


def _hash(body: str) -> str:
    return ids.digest(folded(body).encode())[:8]


def _item(rule: Rule, newline: str) -> _Item:
    body = f"- {markdown(rule.wording.full_text, '  ')}\n"
    text = f"<!-- sca:{rule.rule_id} {_hash(body)} -->\n{body}"
    return _Item(rule.rule_id, text.replace("\n", newline), edited=False)


def _items(inner: str) -> tuple[str, list[_Item]]:
    """What comes before the first rule, and the rules."""
    tags = list(_TAG.finditer(inner))
    starts = [*(tag.start() for tag in tags), len(inner)]
    items = [
        _Item(tag[1], inner[tag.start() : end], _hash(inner[tag.end() : end]) != tag[2])
        for tag, end in zip(tags, starts[1:], strict=True)
    ]
    return inner[: starts[0]], items


def _markers(path: Path, text: str) -> list[re.Match[str]]:
    markers = list(_MARKER.finditer(text))
    if [marker[1] for marker in markers] not in ([], ["begin", "end"]):
        lines = ", ".join(f"{m[1]} on line {text.count(chr(10), 0, m.end()) + 1}" for m in markers)
        step = f"Leave one `{BEGIN}` line and one `{END}` line after it, or remove both."
        raise ScaError("block_damaged", f"{path} has broken sca markers: {lines}.", step)
    return markers


def rule_ids_in(text: str) -> set[str]:
    return {tag[1] for tag in _TAG.finditer(text)}


def rewrite(
    path: Path, text: str, wanted: Sequence[Rule], retired: Collection[str]
) -> tuple[str, list[str]]:
    """The file with these rules in its block, and the ids of rules kept because of a hand's edit.

    Rules stay where they are and new ones go last, so teammates never reorder each other's.
    """
    markers = _markers(path, text)
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    if markers:
        lead, present = _items(text[markers[0].end() : markers[1].start()])
    else:
        lead, present = f"{newline}{_HEADING}{newline}{newline}", []
    fresh = {rule.rule_id: _item(rule, newline) for rule in wanted}
    items, kept = [], []
    for item in present:
        new = fresh.pop(item.rule_id, None)
        if item.edited and (new or item.rule_id in retired):
            kept.append(item.rule_id)
        if new and not item.edited and folded(new.text) != folded(item.text):
            items.append(new)
        elif item.edited or item.rule_id not in retired:
            items.append(item)
    items += fresh.values()
    if items == present:
        return text, kept
    inner = lead + "".join(item.text for item in items)
    if not markers:
        gap = "" if text in ("", "\ufeff") else newline * (1 if text.endswith("\n") else 2)
        return f"{text}{gap}{BEGIN}{inner}{END}{newline}", kept
    if items or lead.strip() not in ("", _HEADING):
        return text[: markers[0].end()] + inner + text[markers[1].start() :], kept
    before, after = text[: markers[0].start()], text[markers[1].end() :].removeprefix(newline)
    # The blank line before a block at the end came with the block.
    if not after and before.endswith(newline * 2):
        before = before.removesuffix(newline)
    return before + after, kept

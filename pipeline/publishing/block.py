"""Reads and rewrites sca's block in an instruction file. Every byte outside it is left as it is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.base.ids import short_id
from pipeline.publishing.items import Item, item_for, parse_items
from pipeline.publishing.markers import BEGIN, END, find_block, lines_of
from pipeline.storage.ledger import Rule

_HEADING = "## Rules from past corrections"


@dataclass(frozen=True)
class Block:
    before: str
    begin: str
    """The begin marker's line, exactly as it is in the file."""
    items: tuple[Item, ...]
    end: str
    after: str

    @property
    def rules(self) -> list[Item]:
        return [item for item in self.items if item.digits]

    def short_ids_within(self, length: int) -> set[str]:
        """The short ids of the rules that end within the file's first `length` characters."""
        position, found = len(self.before + self.begin), set()
        for item in self.items:
            if item.digits and position + len(item.text.rstrip()) <= length:
                found.add(item.short_id)
            position += len(item.text)
        return found


@lru_cache(maxsize=32)
def read_block(path: Path, text: str) -> Block | None:
    """The block in a file's text, if it has one. `path` is only for an error's message."""
    bom = "\ufeff" * text.startswith("\ufeff")
    lines = lines_of(text.removeprefix(bom))
    if (span := find_block(path, lines)) is None:
        return None
    items = tuple(parse_items(lines[span.begin + 1 : span.end]))
    before, after = bom + "".join(lines[: span.begin]), "".join(lines[span.end + 1 :])
    return Block(before, lines[span.begin], items, lines[span.end], after)


def is_edited(item: Item, rule: Rule | None) -> bool:
    """Whether a person has changed the rule's words in the file. Reformatting is no change."""
    versions = rule.history if rule else ()
    return not (item.matches_tag or any(item.says(event.wording) for event in versions))


def _new_block(text: str, newline: str) -> Block:
    gap = "" if text in ("", "\ufeff") else newline * (1 if text.endswith("\n") else 2)
    items = (Item(newline), Item(_HEADING + newline))
    return Block(text + gap, BEGIN + newline, items, END + newline, "")


def _with_added(items: list[Item], added: list[Item], newline: str) -> list[Item]:
    """Append rules, but before any rule in the old format (tag on the line above it).

    A teammate's older sca would read anything after such a rule as part of it.
    """
    place = next((n for n, item in enumerate(items) if item.has_long_tag), len(items))
    head, blank = items[:place], Item(newline)
    while head and not head[-1].text.strip():
        head.pop()
    gap = [] if head and head[-1].digits else [blank]
    return [*head, *gap, *added, blank, *items[place:]]


def _text_of(block: Block, items: list[Item], newline: str) -> str:
    if {item.text.strip() for item in items} <= {"", _HEADING}:
        # sca added the blank line before a block at the end of the file, so remove it too.
        came_with_it = not block.after and block.before.endswith(newline * 2)
        return block.before.removesuffix(newline * came_with_it) + block.after
    texts = [block.begin]
    for item in items:
        if item.text.strip() or texts[-1].strip():
            texts.append(item.text)
    return "".join([block.before, *texts, block.end, block.after])


def rewrite(
    path: Path,
    text: str,
    wanted: Sequence[Rule],
    retired: Collection[str],
    overwrite: Collection[str] = (),
) -> tuple[str, list[str]]:
    """Put `wanted` in the block and remove the `retired` ids. Return (new text, ids kept).

    A rule that was edited by hand is kept as it is, unless its id is in `overwrite`. Existing
    rules keep their positions, so teammates never reorder each other's.
    """
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    block = read_block(path, text) or _new_block(text, newline)
    rules = {rule.tag: rule for rule in wanted}
    ours = {short_id(each): each for each in (*retired, *(rule.rule_id for rule in wanted))}
    missing, items, kept, changed = dict(rules), [], [], False
    for item in block.items:
        rule_id = ours.get(item.short_id)
        if rule_id and rule_id not in overwrite and is_edited(item, rules.get(item.short_id)):
            missing.pop(item.short_id, None)
            kept.append(rule_id)
            items.append(item)
        elif rule := missing.pop(item.short_id, None):
            current, fresh = item.is_current(rule), item_for(rule, newline)
            # Update an outdated tag, but write the file only if something else changes too.
            items.append(item if current and item.hash == fresh.hash else fresh)
            changed |= not current
        elif rule_id:
            changed = True
        else:
            items.append(item)
    if missing:
        added = [item_for(rule, newline) for rule in missing.values()]
        items = _with_added(items, added, newline)
    elif not changed:
        return text, kept
    return _checked(path, _text_of(block, items, newline), bool(wanted)), kept


def _checked(path: Path, text: str, has_rules: bool) -> str:
    """Return `text`, or raise `block_damaged` if sca could not read its block back from it."""
    try:
        if read_block(path, text) or not has_rules:
            return text
    except ScaError:
        pass
    message = f"{path} has a code fence or a merge conflict that is never closed."
    raise ScaError("block_damaged", message, "Close it, then run `sca apply` again.")

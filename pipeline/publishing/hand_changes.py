"""Finds the rules that a person has edited or deleted in an instruction file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pipeline.base.git_queries import was_taken_out_by_git
from pipeline.publishing.block import Block, is_edited
from pipeline.storage.ledger import Rule

_QUALIFIERS = {
    "Except: ": "exceptions",
    "When: ": "trigger_condition",
    "Applies to: ": "applicable_scope",
}
"""In the reverse of the order in which they follow a rule's content."""


@dataclass(frozen=True)
class HandChange:
    """A difference between a file and the ledger that only the user can settle."""

    rule_id: str
    title: str
    path: Path
    change: Literal["edited", "deleted"]
    wanted: bool
    """False if `apply` would otherwise remove the rule from this file."""
    rule_text: str
    file_text: str | None

    @property
    def warning(self) -> str:
        outcome = "it is kept" if self.change == "edited" else "it is not written again"
        return f"{self.rule_id} was {self.change} by hand in {self.path}, so {outcome}."

    def as_edits(self) -> dict[str, str | None]:
        """Parse the hand-edited text into `Wording` fields: content, exceptions and so on."""
        content, edits = self.file_text or "", dict[str, str | None]()
        for label, name in _QUALIFIERS.items():
            before, found, text = content.rpartition(f"\n{label}")
            content, edits[name] = (before, text) if found else (content, None)
        return {"content": content, **edits}


def _was_deleted_from(path: Path, rule: Rule, is_elsewhere: bool) -> bool:
    """Whether the rule is missing from this file because a person deleted it.

    True if its current version was written there, and no git operation explains its absence.
    """
    written = rule.applied_to.get(str(path))
    # A format 1 ledger says when a rule was first written, but not to which file.
    if not (rule.applied_to or rule.noted_line or is_elsewhere):
        written = rule.applied_at
    if written is None or written < rule.history[-1].at:
        return False
    return not was_taken_out_by_git(path, rule.tag, written)


def hand_changes(
    blocks: Mapping[Path, Block], wanted: Mapping[Path, Sequence[Rule]], ours: Sequence[Rule]
) -> Iterator[HandChange]:
    """Yield each rule that was edited or deleted by hand.

    A file that has lost its whole block, as after a `git restore`, does not count as a deletion.
    """
    by_tag = {rule.tag: rule for rule in ours}
    anywhere = {item.short_id for block in blocks.values() for item in block.rules}
    for path, block in blocks.items():
        belong = {rule.tag for rule in wanted[path]}
        found: list[tuple[str, str | None]] = [
            (item.short_id, item.words)
            for item in block.rules
            if item.short_id in by_tag and is_edited(item, by_tag[item.short_id])
        ]
        absent = sorted(belong - {item.short_id for item in block.rules})
        found += [(t, None) for t in absent if _was_deleted_from(path, by_tag[t], t in anywhere)]
        for tag, text in found:
            rule_id, wording = by_tag[tag].rule_id, by_tag[tag].wording
            change: Literal["edited", "deleted"] = "deleted" if text is None else "edited"
            yield HandChange(
                rule_id, wording.title, path, change, tag in belong, wording.full_text, text
            )

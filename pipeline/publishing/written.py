"""Rules that a line of the user's own already demands, so that `apply` need not write them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pipeline.publishing.items import gist
from pipeline.publishing.layout import Layout
from pipeline.publishing.own_lines import shown_lines
from pipeline.publishing.readers import Reader
from pipeline.storage.ledger import Rule


@dataclass(frozen=True)
class AlreadyWritten:
    """Where a rule's line stands now. It may have moved since the recap saw it."""

    rule_id: str
    title: str
    path: Path
    line: int
    missed_by: list[str]
    """The titles of the hosts that do not load that line everywhere, and so get the rule."""

    @property
    def message(self) -> str:
        hosts = " and ".join(self.missed_by)
        outcome = f"Written only for {hosts}" if hosts else "Not written again"
        return f"{outcome}, since {self.path.name}:{self.line} says it: {self.title}"


@lru_cache(maxsize=32)
def _line_numbers(text: str) -> dict[str, int]:
    return {gist(line): number for number, line in reversed(shown_lines(text))}


def line_for(rule: Rule, reader: Reader, layout: Layout) -> tuple[Path, int] | None:
    """Where this reader loads the rule's line.

    Its text decides, not its place: a worktree has it at another path, and editing moves it.
    """
    if rule.noted_line:
        wanted = gist(rule.noted_line.text)
        for path, loaded in layout.loaded[reader].items():
            if not loaded.skipped_because and (number := _line_numbers(loaded.text).get(wanted)):
                return path, number
    return None


def readers_in_need(rule: Rule, layout: Layout) -> set[Reader]:
    """Those that get the rule only if `apply` writes it."""
    return {reader for reader in layout.readers if not line_for(rule, reader, layout)}


def already_written(rules: Sequence[Rule], layout: Layout) -> list[AlreadyWritten]:
    """Each of the rules whose line some host loads."""
    found = []
    for rule in rules:
        lines = {reader: line_for(rule, reader, layout) for reader in layout.readers}
        if place := next(filter(None, lines.values()), None):
            missed_by = {reader.host.title: None for reader, line in lines.items() if not line}
            found.append(AlreadyWritten(rule.rule_id, rule.wording.title, *place, list(missed_by)))
    return found

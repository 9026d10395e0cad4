"""Finds rules that an instruction file already states, so that `apply` need not write them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.publishing.block import read_block
from pipeline.publishing.items import gist, gist_of
from pipeline.publishing.layout import Layout
from pipeline.publishing.own_lines import shown_lines
from pipeline.publishing.readers import HostInFolder
from pipeline.storage.ledger import Rule


@dataclass(frozen=True)
class AlreadyWritten:
    """The current location of an existing line that already states a rule."""

    rule_id: str
    title: str
    path: Path
    line: int
    missed_by: list[str]
    """The hosts that do not load that line from every starting folder, so still need the rule."""

    @property
    def message(self) -> str:
        hosts = " and ".join(self.missed_by)
        outcome = f"Written only for {hosts}" if hosts else "Not written again"
        return f"{outcome}, since {self.path.name}:{self.line} says it: {self.title}"


@lru_cache(maxsize=32)
def _lines_by_gist(path: Path, text: str) -> dict[str, list[tuple[int, str]]]:
    """Map the `gist` (text without formatting) of each line and rule to (line number, short id)s.

    The id is empty for a line outside sca's block.
    """
    found = defaultdict(list)
    for number, line in shown_lines(text):
        found[gist(line)].append((number, ""))
    with suppress(ScaError):
        if block := read_block(path, text):
            number = block.before.count("\n") + 2
            for item in block.items:
                if item.digits:
                    found[item.gist].append((number, item.short_id))
                number += item.text.count("\n")
    return dict(found)


def line_for(rule: Rule, reader: HostInFolder, layout: Layout) -> tuple[Path, int] | None:
    """Find a line or a teammate's rule that this host loads, and that already says this rule.

    Lines are found by their text, since editing moves them and a worktree has another path.
    """
    own = rule.tag
    wanted = [gist_of(rule.wording), *([gist(rule.noted_line.text)] if rule.noted_line else [])]
    for path, loaded in layout.loaded[reader].items():
        lines = {} if loaded.skipped_because else _lines_by_gist(path, loaded.text)
        same = [line for each in wanted for line in lines.get(each, ())]
        is_there = any(tag == own for _, tag in same)
        for number, tag in same:
            # If two teammates wrote the same rule, only the one with the higher tag removes
            # their copy. Otherwise both copies would be removed.
            if tag not in layout.own_tags and not (is_there and tag > own):
                return path, number
    return None


def readers_in_need(rule: Rule, layout: Layout) -> set[HostInFolder]:
    """Return the hosts that load no line which already says this rule."""
    return {reader for reader in layout.readers if not line_for(rule, reader, layout)}


def already_written(rules: Sequence[Rule], layout: Layout) -> list[AlreadyWritten]:
    """List the rules that are already stated by a line that at least one host loads."""
    found = []
    for rule in rules:
        lines = {reader: line_for(rule, reader, layout) for reader in layout.readers}
        if place := next(filter(None, lines.values()), None):
            missed_by = {reader.host.title: None for reader, line in lines.items() if not line}
            found.append(AlreadyWritten(rule.rule_id, rule.wording.title, *place, list(missed_by)))
    return found

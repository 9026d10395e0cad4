"""Counts how often the agent obeyed a guarded rule, both unprompted and after a refusal.

A "chance" is an event at which the agent could have kept or broken the rule.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pipeline.base import ids
from pipeline.storage.conduct import Counts
from pipeline.storage.ledger import Rule

Chances = Sequence[tuple[float, str]]
"""(timestamp, outcome) for each event at which the agent could have kept or broken a rule."""


@dataclass(frozen=True)
class Kept:
    chances: int
    kept: int

    @property
    def broken(self) -> int:
        return self.chances - self.kept

    @property
    def is_often_broken(self) -> bool:
        """Whether the rule was broken at least three times, and in over 20% of its chances."""
        return self.broken >= 3 and self.broken * 5 > self.chances


@dataclass(frozen=True)
class Conduct:
    before: Kept
    after: Kept


@dataclass(frozen=True)
class AfterRefusal:
    complied: int
    repeated: int
    other: int

    @property
    def total(self) -> int:
        return self.complied + self.repeated + self.other


def meaning_of(rule: Rule) -> str:
    """A digest of what a rule's guard matches, and where."""
    wording = rule.wording
    return ids.digest_of(
        rule.guard and rule.guard.meaning, wording.folder, wording.scope == "user"
    )[:12]


def chances_of(counts: Counts, rules: Iterable[Rule]) -> dict[str, list[tuple[float, str]]]:
    """Map each guarded rule's id to the (time, outcome) pairs stored for its current guard."""
    stored = {(each.rule_id, each.meaning): each.chances for each in counts.guards}
    guarded = (each for each in rules if each.guard)
    return {e.rule_id: list(stored.get((e.rule_id, meaning_of(e)), {}).values()) for e in guarded}


def kept_in(chances: Chances, start: float = 0, end: float = math.inf) -> Kept:
    outcomes = Counter(outcome for at, outcome in chances if start <= at < end)
    return Kept(outcomes["kept"] + outcomes["broken"], outcomes["kept"])


def after_refusals(chances: Chances, start: float = 0) -> AfterRefusal:
    outcomes = Counter(outcome for at, outcome in chances if at >= start)
    return AfterRefusal(outcomes["complied"], outcomes["repeated"], outcomes["other"])

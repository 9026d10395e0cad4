"""Finds adopted rules that the user had to repeat, where the inbox has not handled that yet."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile

from pipeline.decisions.changes import Change, ChangeReceipt, Request
from pipeline.decisions.lessons import Lesson, gather
from pipeline.decisions.rules import commit_change, find_rule
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule, locked_ledger


@dataclass(frozen=True)
class Returned:
    lesson: Lesson
    rule: Rule
    repeats: dict[str, tuple[str, float]]
    """Maps the key of each new message that repeats the rule to (record id, time)."""

    @property
    def sessions(self) -> int:
        return len({record_id for record_id, _ in self.repeats.values()})

    @property
    def last_said(self) -> float:
        return max(at for _, at in self.repeats.values())


def in_force_since(rule: Rule) -> float:
    """Return when an active rule took effect, ignoring any period before its last revocation."""
    *_, first = takewhile(lambda event: event.action != "revoke", reversed(rule.history))
    return max(first.at, rule.applied_at or first.at).timestamp()


def returned_rules(lessons: Iterable[Lesson]) -> list[Returned]:
    """List the rules with repeats not yet marked as seen, those from the most sessions first."""
    found = []
    for lesson in lessons:
        if (rule := lesson.rule) and rule.status == "active":
            since, seen = in_force_since(rule), set(rule.seen_repeats)
            said = lesson.messages(retired=True).items()
            if repeats := {key: e for key, e in said if e[1] >= since and key not in seen}:
                found.append(Returned(lesson, rule, repeats))
    return sorted(found, key=lambda each: (-each.sessions, -each.last_said, each.rule.rule_id))


def leave(
    catalog: Catalog, given: str, request: Request, keys: Collection[str] | None = None
) -> tuple[Rule, ChangeReceipt]:
    """Mark a rule's repeats as seen: the messages in `keys`, or all so far if `keys` is None."""
    entries = catalog.entries()
    with locked_ledger(catalog) as ledger:
        rule = find_rule(ledger, given)
        change = Change(request, "leave", rule.rule_id)
        if duplicate := change.replayed(ledger.body.receipts, ledger.header.revision):
            return rule, duplicate
        if keys is None:
            lesson = gather(entries, ledger.body.rules)[rule.lesson_id]
            keys = [key for each in returned_rules([lesson]) for key in each.repeats]
        rule.seen_repeats = sorted({*rule.seen_repeats, *keys})
        return commit_change(catalog, ledger, change, rule)

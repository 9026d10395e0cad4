"""Lessons: the candidates that say the same thing, across sessions, hosts and worktrees."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from hosts.errors import ScaError
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry, Mention
from pipeline.storage.ledger import Rule, load_ledger
from pipeline.storage.root import Root

LessonState = Literal["open", "adopted", "rejected"]

_REPEATS_TO_RETURN = 2


@dataclass(slots=True)
class Lesson:
    id: str
    members: list[tuple[Entry, Mention]] = field(default_factory=list)
    rule: Rule | None = None

    def live(self) -> list[tuple[Entry, Mention]]:
        return [member for member in self.members if member[1].status != "superseded"]

    def messages(self, retired: bool = False) -> dict[str, tuple[str, float]]:
        """The record and time of each message behind it. A fork's copy counts once."""
        found: dict[str, tuple[str, float]] = {}
        for entry, mention in self.members if retired else self.live():
            for key, at in mention.messages:
                found.setdefault(key, (entry.id, at))
        return found

    def sessions(self, since: float = 0) -> int:
        return len({record for record, at in self.messages().values() if at > since})

    @property
    def last_said(self) -> float:
        return max((at for _, each in self.members for _, at in each.messages), default=0)

    @property
    def rejected_at(self) -> float | None:
        times = [each.decided_at or 0 for _, each in self.members if each.status == "rejected"]
        if self.rule and self.rule.status == "revoked":
            times.append(self.rule.history[-1].at.timestamp())
        return max(times, default=None)

    @property
    def state(self) -> LessonState:
        if self.rule and self.rule.status == "active":
            return "adopted"
        rejected = self.rejected_at
        return (
            "open"
            if rejected is None or self.sessions(rejected) >= _REPEATS_TO_RETURN
            else "rejected"
        )

    @property
    def lead(self) -> tuple[Entry, Mention]:
        """The candidate that speaks for it: the last that a person worked on, else the first."""

        def order(member: tuple[Entry, Mention]) -> tuple[bool, bool, float]:
            each = member[1]
            return each.status == "superseded", each.status == "rejected", -(each.decided_at or 0)

        return min(self.members, key=order)

    @property
    def title(self) -> str:
        return self.rule.wording.title if self.rule else self.lead[1].title

    def belongs_to(self, project: str) -> bool:
        if self.rule and (self.rule.project == project or self.is_user_wide):
            return True
        return any(entry.project == project for entry, _ in self.members)

    @property
    def is_user_wide(self) -> bool:
        return bool(
            self.rule and self.rule.status == "active" and self.rule.wording.scope == "user"
        )


def gather(entries: Iterable[Entry], rules: Iterable[Rule]) -> dict[str, Lesson]:
    lessons = {rule.lesson_id: Lesson(rule.lesson_id, rule=rule) for rule in rules}
    # Oldest first, so that a copied message is credited to the session that it was typed in.
    for entry in sorted((e for e in entries if e.mentions), key=lambda e: (e.span or (0, 0), e.id)):
        for mention in entry.mentions:
            lesson = lessons.get(mention.lesson_id)
            if lesson is None:
                lesson = lessons[mention.lesson_id] = Lesson(mention.lesson_id)
            lesson.members.append((entry, mention))
    return lessons


def all_lessons(catalog: Catalog) -> dict[str, Lesson]:
    return gather(catalog.entries(), load_ledger(catalog.root).body.rules)


def readable_rules(root: Root) -> list[Rule]:
    """The ledger's rules, or none if it is damaged: that must not stop a drain."""
    with suppress(ScaError):
        return load_ledger(root).body.rules
    return []


def waiting_lessons(lessons: Iterable[Lesson]) -> list[Lesson]:
    """The inbox: open lessons, those from the most sessions first, and then the newest."""
    waiting = [
        lesson
        for lesson in lessons
        if any(each.status in ("proposed", "approved") for _, each in lesson.members)
        and lesson.state == "open"
    ]
    return sorted(waiting, key=lambda lesson: (-lesson.sessions(), -lesson.last_said, lesson.id))

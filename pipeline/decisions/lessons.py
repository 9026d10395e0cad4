"""Lessons: the candidates that say the same thing, across sessions, hosts and worktrees."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry, Mention
from pipeline.storage.instruction_lines import as_it_stands
from pipeline.storage.ledger import Rule, load_ledger, load_spare, spare_path
from pipeline.storage.records import InstructionLine, Wording
from pipeline.storage.root import Root
from pipeline.storage.team import teammates_rules_seen

LessonState = Literal["open", "adopted", "rejected"]

_REPEATS_TO_RETURN = 2


@dataclass(slots=True)
class Lesson:
    id: str
    members: list[tuple[Entry, Mention]] = field(default_factory=list)
    rule: Rule | None = None
    conflicts_with: set[str] = field(default_factory=set)
    """The ids of the lessons that cannot be obeyed together with this one."""

    def live(self) -> list[tuple[Entry, Mention]]:
        return [member for member in self.members if member[1].status != "superseded"]

    def messages(self, retired: bool = False) -> dict[str, tuple[str, float]]:
        """Map the key of each message that said it to its record and time.

        A fork's copy counts once. `retired` includes the superseded candidates.
        """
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
        reopened = self.rule.reopened_at.timestamp() if self.rule and self.rule.reopened_at else -1
        return max((at for at in times if at > reopened), default=None)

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
        """The candidate whose wording stands for the lesson.

        That is the last one that a person worked on, else the oldest. A candidate that was merged
        into the lesson does not displace those that were there.
        """

        def order(member: tuple[Entry, Mention]) -> tuple[bool, bool, float, float]:
            each = member[1]
            retired, rejected = each.status == "superseded", each.status == "rejected"
            return retired, rejected, each.joined_at or 0, -(each.decided_at or 0)

        return min(self.members, key=order)

    @property
    def title(self) -> str:
        return self.rule.wording.title if self.rule else self.lead[1].title

    @property
    def written(self) -> tuple[str, int] | None:
        """The path and line of an instruction that already demands it."""
        return next((each.written for _, each in reversed(self.members) if each.written), None)

    @property
    def is_dismissed(self) -> bool:
        """The user has set it aside, and has not said it since."""
        aside = {key for _, each in self.members if each.dismissed for key, _ in each.messages}
        return bool(aside) and aside.issuperset(self.messages())

    def belongs_to(self, project: str) -> bool:
        if self.rule and (self.rule.project == project or self.is_user_wide):
            return True
        return any(entry.project == project for entry, _ in self.members)

    @property
    def is_user_wide(self) -> bool:
        return bool(
            self.rule and self.rule.status == "active" and self.rule.wording.scope == "user"
        )


def lesson_id_in(project: str, lesson_id: str, rules: Mapping[str, Rule]) -> str:
    """The lesson that a candidate of this project counts for. `rules` are keyed by their lessons.

    When a lesson's rule is narrowed to one project, each other project that shared the lesson
    gets one of its own, and can decide on it without touching that rule.
    """
    while (rule := rules.get(lesson_id)) and not rule.holds_in(project):
        lesson_id = ids.lesson_id(lesson_id, project)
    return lesson_id


def gather(entries: Iterable[Entry], rules: Iterable[Rule]) -> dict[str, Lesson]:
    by_lesson = {rule.lesson_id: rule for rule in rules}
    lessons = {name: Lesson(name, rule=rule) for name, rule in by_lesson.items()}
    conflicts: list[tuple[str, str]] = []
    # Oldest first, so that a copied message is credited to the session that it was typed in.
    for entry in sorted((e for e in entries if e.mentions), key=lambda e: (e.span or (0, 0), e.id)):
        for mention in entry.mentions:
            name = lesson_id_in(entry.project, mention.lesson_id, by_lesson)
            if name not in lessons:
                lessons[name] = Lesson(name)
            lessons[name].members.append((entry, mention))
            conflicts += ((name, other) for other in mention.conflicts_with)
    for one, other in conflicts:
        if one != other and other in lessons:
            lessons[one].conflicts_with.add(other)
            lessons[other].conflicts_with.add(one)
    return lessons


def all_lessons(catalog: Catalog) -> dict[str, Lesson]:
    rules = load_ledger(catalog).body.rules
    return gather(catalog.entries(), [*rules, *teammates_rules_seen(catalog, rules)])


def wording_of(root: Root, lesson: Lesson) -> Wording:
    """Its rule's wording, or else that of its leading candidate."""
    if lesson.rule and (lesson.state == "adopted" or not lesson.members):
        return lesson.rule.wording
    entry, mention = lesson.lead
    return next(c.wording for c in store.load(root, entry.id).candidates if c.id == mention.id)


def noted_line(root: Root, lesson: Lesson) -> InstructionLine | None:
    """The instruction line that the latest recap found to demand the lesson already."""
    for entry, mention in reversed(lesson.members):
        if mention.written:
            candidates = store.load(root, entry.id).candidates
            return next(each.written for each in candidates if each.id == mention.id)
    return None


def contradicted_line(root: Root, lesson: Lesson) -> InstructionLine | None:
    """The instruction line that cannot be obeyed together with the lesson, while it stands."""
    for entry, mention in reversed(lesson.members):
        if mention.contradicts_a_line:
            candidates = store.load(root, entry.id).candidates
            line = next(each.contradicts for each in candidates if each.id == mention.id)
            return line and as_it_stands(line)
    return None


def readable_rules(catalog: Catalog) -> list[Rule]:
    """The ledger's rules, or those of its spare copy: a damaged ledger must not stop a drain."""
    for load in (load_ledger, load_spare):
        with suppress(ScaError):
            rules = load(catalog).body.rules
            return [*rules, *teammates_rules_seen(catalog, rules)]
    return []


def ledger_warnings(catalog: Catalog) -> list[str]:
    """Return a warning for the drain's report if the ledger cannot be read."""
    try:
        load_ledger(catalog)
    except ScaError as error:
        if readable_rules(catalog):
            effect = f"Repeats are matched against its last good copy, {spare_path(catalog.root)}."
        else:
            effect = "Until then, a repeat of an adopted rule may be proposed as a new lesson."
        return [f"{error.message} {error.next_step} {effect}"]
    return []


def waiting_lessons(lessons: Iterable[Lesson]) -> list[Lesson]:
    """The inbox: open lessons, those from the most sessions first, and then the newest."""
    waiting = [
        lesson
        for lesson in lessons
        if any(each.status in ("proposed", "approved") for _, each in lesson.members)
        and lesson.state == "open"
        and not lesson.is_dismissed
    ]
    return sorted(waiting, key=lambda lesson: (-lesson.sessions(), -lesson.last_said, lesson.id))

"""Groups candidates (proposed rules) that say the same thing into lessons, across sessions."""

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
        """Map the key of each user message that stated the lesson to (record id, time).

        A message copied into a forked session counts once. `retired` adds superseded candidates.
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
        """The candidate whose wording represents the lesson.

        Prefers the one that the user decided on last, else the oldest. Candidates that were
        merged in later, rejected or superseded rank below the others.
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
        """The (path, line number) of an instruction-file line that already states the lesson."""
        return next((each.written for _, each in reversed(self.members) if each.written), None)

    @property
    def is_dismissed(self) -> bool:
        """Whether the user dismissed the lesson and has not stated it again since."""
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
    """Return the id of the lesson to use in this project. `rules` is keyed by lesson id.

    If the lesson's rule is limited to another project, derive a separate id, so that the user can
    decide on the lesson here without changing that rule.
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
    """Return the wording of the lesson's rule, or else of its `lead` candidate."""
    if lesson.rule and (lesson.state == "adopted" or not lesson.members):
        return lesson.rule.wording
    entry, mention = lesson.lead
    return next(c.wording for c in store.load(root, entry.id).candidates if c.id == mention.id)


def noted_line(root: Root, lesson: Lesson) -> InstructionLine | None:
    """Return the instruction-file line most recently found to state the lesson already."""
    for entry, mention in reversed(lesson.members):
        if mention.written:
            candidates = store.load(root, entry.id).candidates
            return next(each.written for each in candidates if each.id == mention.id)
    return None


def contradicted_line(root: Root, lesson: Lesson) -> InstructionLine | None:
    """Return the instruction-file line that contradicts the lesson, if its file still has it."""
    for entry, mention in reversed(lesson.members):
        if mention.contradicts_a_line:
            candidates = store.load(root, entry.id).candidates
            line = next(each.contradicts for each in candidates if each.id == mention.id)
            return line and as_it_stands(line)
    return None


def readable_rules(catalog: Catalog) -> list[Rule]:
    """Return the user's and teammates' rules, using the ledger's backup if it is unreadable.

    Returns [] if both are unreadable, so that a damaged ledger does not stop session analysis.
    """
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

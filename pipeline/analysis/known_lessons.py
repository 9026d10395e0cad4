"""Chooses the lessons that a packet lists, so that the model can link a repeat to one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from pipeline.analysis.packet import KnownLesson
from pipeline.base import ids
from pipeline.base.secrets import mask
from pipeline.base.text import terms_in
from pipeline.decisions.lessons import Lesson, LessonState, gather, readable_rules
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry

_KNOWN_BYTES = 16_000
_STATE_ORDER = {"adopted": 0, "open": 1, "rejected": 2}


def title_key(title: str) -> str:
    """Return a key that is equal for titles that differ only in case, spacing or a full stop."""
    return ids.digest(" ".join(title.casefold().split()).rstrip(".。").encode())[:16]


@dataclass(frozen=True)
class Listing:
    """A project's lessons, in the order in which a packet takes them."""

    lessons: list[Lesson]
    listed: list[KnownLesson]
    """The first of them, as many as a packet has room for."""
    unsendable: list[Lesson]
    """Lessons that rest partly or wholly on sessions held with another provider."""

    @property
    def omitted(self) -> int:
        return len(self.lessons) - len(self.listed)

    @property
    def checked_against(self) -> list[str] | None:
        """The ids of the listed lessons if an adopted one did not fit, and otherwise None."""
        complete = not self.omitted or self.lessons[len(self.listed)].state != "adopted"
        return None if complete else [each.id for each in self.listed]

    def by_title(self) -> dict[str, str]:
        """Map the `title_key` of every title to its lesson's id. A lesson's main title wins."""
        found: dict[str, str] = {}
        lessons = [*self.lessons, *self.unsendable]
        for lesson in lessons:
            found.setdefault(lesson.title, lesson.id)
        for lesson in lessons:
            for _, mention in lesson.live():
                found.setdefault(mention.title, lesson.id)
        return {title_key(title): name for title, name in reversed(found.items())}


def _fitting(lessons: list[Lesson], states: dict[str, LessonState]) -> list[KnownLesson]:
    listed: list[KnownLesson] = []
    left = _KNOWN_BYTES
    for lesson in lessons:
        item = KnownLesson(id=lesson.id, title=mask(lesson.title), state=states[lesson.id])
        left -= len(item.model_dump_json().encode()) + 1
        if left < 0:
            break
        listed.append(item)
    return listed


def list_lessons(
    catalog: Catalog,
    entries: list[Entry],
    project: str,
    said: Iterable[str],
    may_send: Callable[[Entry], bool],
) -> Listing:
    """Adopted lessons go first, then open ones, then rejected ones.

    If there is no room for all, those in each state whose titles share the most words with the
    packet's messages, `said`, go first: they are the likeliest to be repeated there.

    Until a lesson is adopted, it is listed only in the words of sessions that pass `may_send`.
    """
    lessons = gather(entries, readable_rules(catalog)).values()
    own = [each for each in lessons if each.belongs_to(project) and (each.rule or each.live())]
    own.sort(key=lambda e: (_STATE_ORDER[e.state], -e.sessions(), -e.last_said, e.id))
    states = {each.id: each.state for each in own}
    known, unsendable = [], []
    for lesson in own:
        members = [each for each in lesson.members if lesson.rule or may_send(each[0])]
        if len(members) < len(lesson.members):
            unsendable.append(lesson)
        if (sendable := replace(lesson, members=members)).rule or sendable.live():
            known.append(sendable)
    listing = Listing(known, _fitting(known, states), unsendable)
    if not listing.omitted:
        return listing
    spoken = terms_in("\n".join(said))

    def unspoken_share(lesson: Lesson) -> float:
        terms = terms_in(lesson.title)
        return len(terms - spoken) / len(terms) if terms else 1

    known.sort(key=lambda each: (_STATE_ORDER[states[each.id]], unspoken_share(each)))
    return Listing(known, _fitting(known, states), unsendable)

"""Chooses the lessons that a packet lists, so that the model can link a repeat to one."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.analysis.packet import KnownLesson
from pipeline.base import ids
from pipeline.base.secrets import mask
from pipeline.base.text import shorten, terms_in
from pipeline.decisions.lessons import Lesson, LessonState, gather, readable_rules
from pipeline.decisions.review import find_candidate
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root

_KNOWN_BYTES = 16_000
_CONTENT_BYTES = 16_000
_CONTENT_CHARS = 400
_STATE_ORDER = {"adopted": 0, "open": 1, "rejected": 2}


def title_key(title: str) -> str:
    """Return a key that is equal for titles that differ only in case, spacing or a full stop."""
    return ids.digest(" ".join(title.casefold().split()).rstrip(".。").encode())[:16]


@dataclass(frozen=True)
class Listing:
    """A project's lessons, in the order in which a packet takes them."""

    lessons: list[Lesson]
    listed: list[KnownLesson]
    """The leading items of `lessons` that fit in a packet, in the form sent to the model."""
    unsendable: list[Lesson]
    """Lessons drawn partly or wholly from sessions that used another provider."""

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


@lru_cache(maxsize=1000)
def _stored_content(root: Path, record_id: str, stamp: int, candidate_id: str) -> str:
    """Read a candidate's rule. `stamp` keeps an edited record from being served from the cache."""
    return find_candidate(store.load(Root(root), record_id), candidate_id).wording.content


def _content_of(root: Root, lesson: Lesson) -> str:
    if lesson.rule and (lesson.state == "adopted" or not lesson.members):
        return lesson.rule.wording.content
    entry, mention = lesson.lead
    with suppress(ScaError):
        return _stored_content(root.path, entry.id, entry.stamp, mention.id)
    return ""


def _fitting(
    root: Root, lessons: list[Lesson], states: dict[str, LessonState]
) -> list[KnownLesson]:
    listed: list[KnownLesson] = []
    left, left_for_rules = _KNOWN_BYTES, _CONTENT_BYTES
    for lesson in lessons:
        item = KnownLesson(id=lesson.id, title=mask(lesson.title), state=states[lesson.id])
        left -= len(item.model_dump_json(exclude_none=True).encode()) + 1
        if left < 0:
            break
        if left_for_rules > 0:
            content = shorten(mask(_content_of(root, lesson)), _CONTENT_CHARS)
            item.content = content if content not in ("", item.title) else None
            left_for_rules -= len(content.encode())
        listed.append(item)
    return listed


def _is_sendable(rule: Rule | None, hosts: Collection[str]) -> bool:
    """Whether the rule's text may be sent to the default providers of `hosts`.

    An adopted rule always may. A rejected lesson may only if all those providers already saw it.
    """
    return rule is not None and (
        rule.was_adopted or bool(hosts and set(hosts) <= set(rule.said_to))
    )


def list_lessons(
    catalog: Catalog,
    entries: list[Entry],
    project: str,
    said: Iterable[str],
    may_send: Callable[[Entry], bool],
) -> Listing:
    """List a project's lessons for a packet: adopted ones first, then open, then rejected.

    If not all fit, each group is sorted by how many title words occur in `said` (the packet's
    messages), since those lessons are the likeliest to be repeated there.

    A lesson that is not adopted uses only text from sessions that pass `may_send`.
    """
    lessons = gather(entries, readable_rules(catalog)).values()
    own = [each for each in lessons if each.belongs_to(project) and (each.rule or each.live())]
    own.sort(key=lambda e: (_STATE_ORDER[e.state], -e.sessions(), -e.last_said, e.id))
    states = {each.id: each.state for each in own}
    known, unsendable = [], []
    # Find the hosts whose default provider receives this packet ("" for any other provider). This
    # is needed only to check rejected lessons that have `said_to`.
    has_rejections = any(each.rule and each.rule.said_to for each in own)
    alike = list(filter(may_send, entries)) if has_rejections else []
    hosts = {"" if each.held_with or each.provider else each.host for each in alike}
    for lesson in own:
        rule = lesson.rule if _is_sendable(lesson.rule, hosts) else None
        members = [e for e in lesson.members if (rule and rule.was_adopted) or may_send(e[0])]
        if len(members) < len(lesson.members) or rule is not lesson.rule:
            unsendable.append(lesson)
        if (sendable := replace(lesson, members=members, rule=rule)).rule or sendable.live():
            known.append(sendable)
    listing = Listing(known, _fitting(catalog.root, known, states), unsendable)
    if not listing.omitted:
        return listing
    spoken = terms_in("\n".join(said))

    def unspoken_share(lesson: Lesson) -> float:
        terms = terms_in(lesson.title)
        return len(terms - spoken) / len(terms) if terms else 1

    known.sort(key=lambda each: (_STATE_ORDER[states[each.id]], unspoken_share(each)))
    return Listing(known, _fitting(catalog.root, known, states), unsendable)

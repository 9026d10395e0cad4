"""Chooses the lessons that a packet lists, so that the model can link a repeat to one."""

from pipeline.analysis.packet import KnownLesson
from pipeline.decisions.lessons import gather, readable_rules
from pipeline.storage.entries import Entry
from pipeline.storage.root import Root

_KNOWN_BYTES = 16_000


def known_lessons(root: Root, entries: list[Entry], project: str) -> tuple[list[KnownLesson], int]:
    """What a packet says of the project's lessons, and how many did not fit."""
    lessons = gather(entries, readable_rules(root)).values()
    known = [each for each in lessons if each.belongs_to(project) and (each.rule or each.live())]
    known.sort(key=lambda each: (each.state == "open", -each.sessions(), -each.last_said, each.id))
    listed: list[KnownLesson] = []
    left = _KNOWN_BYTES
    for lesson in known:
        item = KnownLesson(id=lesson.id, title=lesson.title, state=lesson.state)
        left -= len(item.model_dump_json().encode()) + 1
        if left < 0:
            break
        listed.append(item)
    return listed, len(known) - len(listed)

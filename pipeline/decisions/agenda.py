"""Splits undecided lessons into inbox cards and a list of those said in only one session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.decisions.lessons import Lesson, waiting_lessons


@dataclass(frozen=True)
class Agenda:
    cards: list[list[Lesson]]
    """Each is one lesson, or a lesson and then those that conflict with it."""
    said_once: list[Lesson]


def _rivals_of(lesson: Lesson, lessons: Mapping[str, Lesson]) -> list[Lesson]:
    """Return the lessons that conflict with this one: adopted ones first, then undecided ones."""
    found = [
        each
        for each in filter(None, map(lessons.get, lesson.conflicts_with))
        if each.state == "adopted" or waiting_lessons([each])
    ]
    return sorted(found, key=lambda each: (each.state, -each.sessions(), each.id))


def _with_rivals(lesson: Lesson, lessons: Mapping[str, Lesson]) -> list[Lesson]:
    """Return the lesson, those that conflict with it, and those that conflict with them.

    They share one card, so that choosing one never rejects a lesson that was not shown.
    """
    group = [lesson]
    for each in group:
        if each.state == "open":
            listed = {member.id for member in group}
            group += [rival for rival in _rivals_of(each, lessons) if rival.id not in listed]
    return group


def agenda_for(waiting: Sequence[Lesson], lessons: Mapping[str, Lesson]) -> Agenda:
    """Give a card to each lesson that was said in several sessions, or conflicts with another."""
    cards, said_once, placed = [], [], set[str]()
    for lesson in waiting:
        if lesson.id in placed:
            continue
        group = _with_rivals(lesson, lessons)
        placed.update(each.id for each in group)
        if len(group) > 1 or lesson.sessions() > 1:
            cards.append(group)
        else:
            said_once.append(lesson)
    return Agenda(cards, said_once)

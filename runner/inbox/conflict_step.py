"""The inbox screen for choosing between lessons that contradict each other."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from pipeline.decisions import cards, rules
from pipeline.decisions.cards import Card
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.sayings import Saying, clearest_sayings, sayings_of
from pipeline.storage.ledger import Rule
from runner.inbox.step import Choice, Desk, InboxScreen
from runner.views.cards import Side, conflict_sheet
from runner.views.inbox_keys import REJECT_ALL, choice_key
from runner.views.pager import Key, Sheet

_MOST_CHOICES = 9


class ConflictStep(InboxScreen):
    def __init__(self, desk: Desk, lessons: Sequence[Lesson]) -> None:
        self._desk = desk
        self._lessons = lessons

    @cached_property
    def _sides(self) -> list[Side]:
        # Save the pending choice first: it may have reworded or revoked one of these rules.
        if any(each.rule for each in self._lessons):
            self._desk.save()
        catalog, today = self._desk.catalog, self._desk.lessons()
        sides = []
        for lesson in (today.get(each.id, each) for each in self._lessons):
            rule = lesson.rule if lesson.state == "adopted" else None
            if rule or lesson.state == "open":
                sayings = clearest_sayings(catalog.root, lesson, lesson.messages(), 1)
                sides.append(Side(lesson, sayings, rule or cards.card_for(catalog.root, lesson, 1)))
        return sides

    def keys(self) -> Sequence[Key]:
        sides = enumerate(self._sides[:_MOST_CHOICES], 1)
        return [*(choice_key(n, isinstance(e.subject, Rule)) for n, e in sides), REJECT_ALL]

    def sheet(self, place: str, room: int) -> Sheet:
        return conflict_sheet(self._desk.screen, self._sides, place)

    def evidence(self) -> list[tuple[str, list[Saying]]]:
        return [(e.lesson.title, sayings_of(self._desk.root, e.lesson)) for e in self._sides]

    def press(self, key: str) -> Choice | None:
        if key == REJECT_ALL.key:
            waiting = [each for each in self._sides if isinstance(each.subject, Card)]
            titles = "; ".join(each.lesson.title for each in waiting)
            return Choice("Rejected", titles, lambda: self._turn_down(waiting), [self])
        chosen = self._sides[int(key) - 1]
        return Choice("Chosen", chosen.subject.wording.title, lambda: self._take(chosen), [self])

    def _take(self, chosen: Side) -> Iterator[Rule]:
        if isinstance(chosen.subject, Card):
            yield cards.accept(self._desk.catalog, chosen.subject)
        rivals = chosen.lesson.conflicts_with
        yield from self._turn_down([each for each in self._sides if each.lesson.id in rivals])

    def _turn_down(self, sides: Sequence[Side]) -> Iterator[Rule]:
        for subject in (each.subject for each in sides):
            catalog = self._desk.catalog
            if isinstance(subject, Card):
                cards.reject(catalog, subject)
            else:
                request = cards.request_about(catalog, subject)
                yield rules.revoke(catalog, subject.rule_id, request)[0]

"""The inbox screen for an adopted rule that the user has had to say again."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from pipeline.decisions import rules
from pipeline.decisions.cards import request_about
from pipeline.decisions.changes import Request
from pipeline.decisions.returned import Returned, leave
from pipeline.decisions.sayings import Saying, clearest_sayings, sayings_of
from pipeline.storage.ledger import Rule
from runner.inbox.guard_offer import GuardOffer
from runner.inbox.step import SAYINGS_ON_A_CARD, Choice, Desk, InboxScreen
from runner.views.cards import returned_sheet
from runner.views.inbox_keys import RETURNED_KEYS
from runner.views.pager import Key, Sheet

RuleChange = Callable[[Request], tuple[Rule, object]]


class ReturnedStep(InboxScreen):
    def __init__(self, desk: Desk, returned: Returned) -> None:
        self._desk = desk
        self._returned = returned
        self._guard_offer = GuardOffer(desk)

    @cached_property
    def _sayings(self) -> list[Saying]:
        lesson, repeats = self._returned.lesson, self._returned.repeats
        return clearest_sayings(self._desk.root, lesson, repeats, SAYINGS_ON_A_CARD)

    def keys(self) -> Sequence[Key]:
        return RETURNED_KEYS

    def sheet(self, place: str, room: int) -> Sheet:
        return returned_sheet(self._desk.screen, self._returned, self._sayings, place, room)

    def evidence(self) -> list[tuple[str, list[Saying]]]:
        lesson = self._returned.lesson
        return [(lesson.title, sayings_of(self._desk.root, lesson, lesson.messages(retired=True)))]

    def press(self, key: str) -> Choice | None:
        catalog, rule = self._desk.catalog, self._returned.rule
        name = rule.rule_id
        if key == "l":
            return self._verdict("Left as it is")
        if key == "r":
            return self._verdict("Retired", lambda asked: rules.revoke(catalog, name, asked))
        if key == "g" and (guard := self._guard_offer.agreed_guard(rule)):
            return self._verdict(
                "Guarded", lambda asked: rules.set_guard(catalog, name, guard, asked)
            )
        if key == "e" and (edits := self._desk.edit(rule.wording).changes_from(rule.wording)):
            return self._verdict("Reworded", lambda asked: rules.edit(catalog, name, edits, asked))
        return None

    def _verdict(self, outcome: str, change: RuleChange | None = None) -> Choice:
        catalog, rule = self._desk.catalog, self._returned.rule

        def save() -> Iterator[Rule]:
            if change:
                yield change(request_about(catalog, rule))[0]
            # Mark only the displayed repeats as seen. A drain may have found more since.
            left = leave(catalog, rule.rule_id, Request(), self._returned.repeats)[0]
            if not change:
                yield left

        return Choice(outcome, rule.wording.title, save, [self])

"""The inbox screen for deciding on one lesson."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from pipeline.decisions import cards
from pipeline.decisions.cards import Card
from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import Lesson, wording_of
from pipeline.decisions.rules import set_guard
from pipeline.decisions.sayings import Saying, sayings_of
from pipeline.decisions.wording import reworded, with_demand_of
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule
from runner.inbox.guard_offer import GuardOffer
from runner.inbox.keyboard import read_key, read_line
from runner.inbox.step import SAYINGS_ON_A_CARD, Choice, Desk, InboxScreen
from runner.rules.changes import folder_in
from runner.views.cards import lesson_sheet
from runner.views.inbox import likeness, show_choices
from runner.views.inbox_keys import FOLDER, LESSON_KEYS
from runner.views.pager import Key, Sheet
from runner.views.review import destination

_CHOICES = "123456789"
_NEXT_SCOPE = {"project": "user", "user": "local", "local": "project"}


class LessonStep(InboxScreen):
    def __init__(self, desk: Desk, lesson: Lesson) -> None:
        self._desk = desk
        self.lesson = lesson
        self._guard_offer = GuardOffer(desk)
        self._edited = False

    @cached_property
    def card(self) -> Card:
        self._desk.save_change_to(self.lesson)
        # An earlier merge may have added sessions to this lesson.
        lesson = self._desk.lessons().get(self.lesson.id, self.lesson)
        shown = lesson if lesson.members else self.lesson
        return cards.card_for(self._desk.root, shown, SAYINGS_ON_A_CARD)

    @property
    def title(self) -> str:
        return self.card.wording.title if self._edited else self.lesson.lead[1].title

    def keys(self) -> Sequence[Key]:
        return (*LESSON_KEYS, FOLDER)

    def sheet(self, place: str, room: int) -> Sheet:
        return lesson_sheet(self._desk.screen, self.card, place, room)

    def evidence(self) -> list[tuple[str, list[Saying]]]:
        return [(self.title, sayings_of(self._desk.root, self.card.lesson))]

    def press(self, key: str) -> Choice | None:
        catalog, card = self._desk.catalog, self.card
        verdict = partial(Choice, title=self.title, settles=[self])
        if key == "a":
            return verdict("Accepted", save=self._accept)
        if key == "r":
            return verdict("Rejected", save=lambda: cards.reject(catalog, card))
        if key == "m" and (into := self._choose()):
            text, title = self._merged_text(into), f"{self.title}, into {into.title}"
            save = partial(cards.merge, catalog, card, into, text)
            return verdict("Merged", title=title, save=save, rewords=into.id * bool(text))
        if key == "g" and (guard := self._guard_offer.agreed_guard(card.as_rule())):
            return verdict("Accepted with a guard", save=lambda: self._accept(guard))
        if key == "c":
            card.wording = reworded(
                card.wording, {"scope": _NEXT_SCOPE[card.wording.scope], "folder": None}
            )
            reach = destination(card.wording, card.project)
            self._desk.notice = f"It is now for {reach}. Press c again for the next scope."
        if key == "f":
            card.wording = reworded(card.wording, {"folder": self._next_folder()})
            reach = destination(card.wording, card.project)
            self._desk.notice = f"It is now for {reach}. Press f again to change that."
        if key == "e":
            card.wording = self._desk.edit(card.wording)
            self._desk.notice = "Press a to accept it as it now reads."
        self._edited = card.wording != card.shown
        return None

    def _next_folder(self) -> str | None:
        """Return the suggested folder if the rule has no folder yet, or else prompt for one."""
        card = self.card
        if card.suggested_folder and not card.wording.folder:
            return card.suggested_folder
        name = read_line("Which folder, from the project's top? Nothing means all of it: ")
        return folder_in(card.project, name)

    def keep_edits(self) -> None:
        if self._edited and self.outcome in ("", "Dismissed"):
            cards.keep_edits(self._desk.root, self.card)
            self._edited = False

    def _accept(self, guard: Guard | None = None) -> Iterator[Rule]:
        rule = cards.accept(self._desk.catalog, self.card)
        yield rule
        if guard:
            yield set_guard(self._desk.catalog, rule.rule_id, guard, Request())[0]

    def _merged_text(self, into: Lesson) -> str | None:
        """Return the text for the merged lesson, or None to keep the text of `into`.

        It joins both texts if they differ. The user is asked first if that would reword a rule.
        """
        both = with_demand_of(wording_of(self._desk.root, into), self.card.wording)
        if both and into.state == "adopted":
            self._desk.screen.say(
                f"\n{both}\n\nMake that the rule's text? [y]es, or keep it", "bold"
            )
            return both if read_key() == "y" else None
        return both if into.state == "open" else None

    def _choose(self) -> Lesson | None:
        """Ask the user which lesson to merge this one into."""
        self._desk.save()
        card, lessons = self.card, self._desk.lessons().values()
        others = [e for e in lessons if e.id != card.lesson.id and e.belongs_to(card.project)]
        others.sort(key=lambda each: -likeness(each.title, card.wording.title))
        if not others:
            self._desk.notice = "This project has no other lesson to merge it into."
        while others:
            page, others = others[: len(_CHOICES)], others[len(_CHOICES) :]
            show_choices(self._desk.screen, page, more=bool(others))
            if (key := read_key()) != " ":
                return dict(zip(_CHOICES, page, strict=False)).get(key)
        return None

"""The inbox on a terminal: one lesson at a time, one key for each decision.

A decision is saved when the next one is made or the walk ends, however it ends. Until then it can
be undone without a trace, which revoking a rule could not do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hosts.errors import ScaError
from pipeline.decisions import verdicts
from pipeline.decisions.lessons import Lesson, all_lessons
from pipeline.decisions.review import reworded
from pipeline.decisions.verdicts import Card
from pipeline.publishing.apply import carry_out, plan
from pipeline.sessions.projects import is_present, project_of
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root
from runner.inbox.editor import Editor
from runner.inbox.keyboard import read_key, single_keys, take_keys
from runner.places import place_for
from runner.views import inbox as view
from runner.views.apply import agrees_to, show_written
from runner.views.review import publish_command
from runner.views.screen import Screen

_SAYINGS = 3
_CHOICES = "123456789"


@dataclass
class _Pending:
    place: int
    card: Card
    save: Callable[[], Rule | None]


class Walk:
    def __init__(self, root: Root, lessons: list[Lesson], screen: Screen) -> None:
        self._root = root
        self._lessons = lessons
        self._screen = screen
        self._place = 0
        self._pending: _Pending | None = None
        self._notice = ""
        self._editor = Editor(root)
        self._refusal: ScaError | None = None
        self._adopted: list[Rule] = []

    def run(self) -> None:
        try:
            with single_keys():
                self._walk()
        finally:
            self._save()
        self._offer_apply()
        if self._refusal:
            raise self._refusal

    def _walk(self) -> None:
        card: Card | None = None
        page, first_line = view.Page(), 0
        while True:
            if self._place < len(self._lessons):
                card = card or self._card()
                number, total = self._place + 1, len(self._lessons)
                page = view.show_card(self._screen, card, number, total, self._notice, first_line)
            else:
                view.show_end(self._screen, self._notice)
            self._notice, first_line = "", 0
            key = read_key()
            if key == "u":
                card = self._undo() or card
            elif card is None:
                return
            # A rule cannot be accepted before its last line has been on the screen.
            elif key in ("\n", "\r") or (key == "a" and not page.rule_seen):
                first_line = page.next_line
            elif key == "q":
                self._press("s", card)
                return
            else:
                card = self._press(key, card)

    def _card(self) -> Card:
        # An earlier merge may have added sessions to this lesson.
        listed = self._lessons[self._place]
        lesson = all_lessons(Catalog(self._root)).get(listed.id, listed)
        return verdicts.card_for(self._root, lesson if lesson.members else listed, _SAYINGS)

    def _press(self, key: str, card: Card) -> Card | None:
        """The card to show next, or None for the next lesson's."""
        root = self._root
        if key == "a":
            return self._decide("Accepted", card, lambda: verdicts.accept(root, card))
        if key == "r":
            return self._decide("Rejected", card, lambda: verdicts.reject(root, card))
        if key in ("s", " "):
            return self._decide("Skipped", card, lambda: verdicts.keep_edits(root, card))
        if key == "m" and (into := self._choose(card)):
            return self._decide("Merged", card, lambda: verdicts.merge(root, card, into))
        if key == "c":
            scope = "user" if card.wording.scope == "project" else "project"
            card.wording = reworded(card.wording, {"scope": scope})
        if key == "e":
            try:
                card.wording = self._editor.edit(card.wording)
                self._notice = "Press a to accept it as it now reads."
            except ScaError as error:
                self._notice = f"{error.message} {error.next_step}"
            take_keys()
        return card

    def _decide(self, verb: str, card: Card, save: Callable[[], Rule | None]) -> Card | None:
        self._save(card)
        self._pending = _Pending(self._place, card, save)
        self._notice += f"{verb}: {card.wording.title}"
        self._place += 1
        return None

    def _save(self, following: Card | None = None) -> None:
        pending, self._pending = self._pending, None
        if pending is None:
            return
        current = following is not None and following.revision == self._revision(following)
        try:
            self._adopted += filter(None, [pending.save()])
        except ScaError as error:
            self._notice = f"Not saved: {pending.card.wording.title}. {error.message}\n"
            self._refusal = error
        # Two lessons may share a record, and the walk's own change does not make the next stale.
        if following and current:
            following.revision = self._revision(following)

    def _revision(self, card: Card) -> int:
        return store.load(self._root, card.record_id).header.revision

    def _undo(self) -> Card | None:
        pending, self._pending = self._pending, None
        self._notice = "Undone." if pending else "Only the last decision can be undone."
        if pending is None:
            return None
        self._place = pending.place
        return pending.card

    def _choose(self, card: Card) -> Lesson | None:
        self._save(card)
        lessons = all_lessons(Catalog(self._root)).values()
        others = [e for e in lessons if e.id != card.lesson.id and e.belongs_to(card.project)]
        others.sort(key=lambda each: -view.likeness(each.title, card.wording.title))
        if not others:
            self._notice = "This project has no other lesson to merge it into."
        while others:
            page, others = others[: len(_CHOICES)], others[len(_CHOICES) :]
            view.show_choices(self._screen, page, more=bool(others))
            if (key := read_key()) != " ":
                return dict(zip(_CHOICES, page, strict=False)).get(key)
        return None

    def _offer_apply(self) -> None:
        catalog = Catalog(self._root)
        here = project_of(Path.cwd(), catalog.entries())
        harness = [rule for rule in self._adopted if rule.wording.kind == "harness"]
        for rule in self._adopted:
            if rule not in harness:
                self._screen.verbatim(
                    f"Copy this one into your agent's memory: {publish_command(rule)}"
                )
        for project in dict.fromkeys(
            r.project if r.wording.scope == "project" else "" for r in harness
        ):
            if project and project != here and not is_present(project):
                self._screen.say(
                    f"{project} is not on this machine. Its rules wait in `sca rules`."
                )
                continue
            folder = Path.cwd() if project == here else Path(project)
            planned = plan(self._root, place_for(catalog, folder if project else None))
            self._screen.say()
            if agrees_to(self._screen, planned):
                carry_out(self._root, planned)
                show_written(self._screen, planned)
            else:
                self._screen.say("The rules are kept. `sca apply` writes them later.")

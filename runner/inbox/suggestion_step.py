"""The inbox screen for a suggestion: add, tighten or relax a guard, or reword or share a rule."""

from collections.abc import Iterator, Sequence

from pipeline.decisions.sayings import Saying, sayings_of
from pipeline.storage.ledger import Rule
from runner.inbox.step import Choice, Desk, InboxScreen
from runner.rules import suggestions
from runner.rules.suggestions import Suggestion
from runner.rules.trial import lesson_of
from runner.views.inbox_keys import SUGGESTION_KEYS
from runner.views.pager import Key, Sheet
from runner.views.suggestions import suggestion_sheet


class SuggestionStep(InboxScreen):
    def __init__(self, desk: Desk, suggestion: Suggestion) -> None:
        self._desk = desk
        self._suggestion = suggestion

    def keys(self) -> Sequence[Key]:
        return SUGGESTION_KEYS

    def sheet(self, place: str, room: int) -> Sheet:
        return suggestion_sheet(self._desk.screen, self._suggestion, place)

    def evidence(self) -> list[tuple[str, list[Saying]]]:
        lesson = lesson_of(self._desk.catalog, self._suggestion.rule)
        return [(lesson.title, sayings_of(self._desk.root, lesson))]

    def press(self, key: str) -> Choice | None:
        title = self._suggestion.rule.wording.title
        if key == "y":
            return Choice("Accepted", title, self._accept, [self])
        return Choice("Declined", title, self._decline, [self])

    def _accept(self) -> Iterator[Rule]:
        yield suggestions.accept(self._desk.catalog, self._suggestion)

    def _decline(self) -> None:
        suggestions.decline(self._desk.catalog, self._suggestion)

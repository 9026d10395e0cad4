"""The list of lessons said once: pick from them, and dismiss the rest together."""

from collections.abc import Sequence

from pipeline.base.text import counted
from pipeline.decisions import cards
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.sayings import Saying
from runner.inbox.lesson_step import LessonStep
from runner.inbox.step import Choice, Desk, InboxScreen
from runner.views.inbox_keys import ACCEPT, LIST_KEYS, REJECT, dismiss_key
from runner.views.pager import Key, Sheet
from runner.views.said_once import Row, list_sheet, rows_that_fit


class OnceStep(InboxScreen):
    def __init__(self, desk: Desk, lessons: Sequence[Lesson]) -> None:
        self._desk = desk
        self._rows = [LessonStep(desk, lesson) for lesson in lessons]
        self._cursor = 0
        self._page_size = 1
        self._is_open = False
        """True while the selected row's card is shown in place of the list."""

    @property
    def _current(self) -> LessonStep:
        return self._rows[self._cursor]

    def _undecided(self) -> list[LessonStep]:
        return [row for row in self._rows if not row.outcome]

    def keys(self) -> Sequence[Key]:
        if self._is_open:
            return self._current.keys()
        unusable = (ACCEPT, REJECT, LIST_KEYS[-1]) if self._current.outcome else ()
        keys = [key for key in LIST_KEYS if key not in unusable]
        return keys + [dismiss_key(left) for left in [len(self._undecided())] if left]

    def sheet(self, place: str, room: int) -> Sheet:
        if self._is_open:
            return self._current.sheet(place, room)
        self._page_size = rows_that_fit(room)
        rows = [Row(e.title, e.lesson.lead[0].project, e.outcome) for e in self._rows]
        return list_sheet(self._desk.screen, rows, self._cursor, self._current.card, place, room)

    def evidence(self) -> list[tuple[str, list[Saying]]]:
        return self._current.evidence()

    def move(self, key: str) -> bool:
        if self._is_open:
            self._is_open = key not in ("b", "s", " ", "left", "right")
            return not self._is_open
        page = self._page_size
        rows = {"j": 1, "down": 1, "k": -1, "up": -1}
        rows |= {" ": page, "page down": page, "page up": -page}
        self._cursor = min(max(self._cursor + rows.get(key, 0), 0), len(self._rows) - 1)
        return key in rows

    def press(self, key: str) -> Choice | None:
        if key == "o":
            self._is_open = True
            return None
        if key == "d":
            rows = self._undecided()
            title = f"{counted(len(rows), 'lesson')}, each until you say it again"
            return Choice("Dismissed", title, lambda: self._dismiss(rows), rows)
        return self._current.press(key)

    def is_done(self) -> bool:
        self._is_open = False
        undecided = [n for n, row in enumerate(self._rows) if not row.outcome]
        self._cursor = min(undecided, key=lambda n: (n < self._cursor, n), default=self._cursor)
        return not undecided

    def keep_edits(self) -> None:
        for row in self._rows:
            row.keep_edits()

    def _dismiss(self, rows: Sequence[LessonStep]) -> None:
        for row in rows:
            row.keep_edits()
            cards.dismiss(self._desk.root, row.lesson)

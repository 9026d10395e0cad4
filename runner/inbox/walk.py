"""The interactive inbox: rules said again, suggestions, repeated lessons, then the rest.

A decision is saved only when the next one is made or the inbox exits, even on an error. Until then
undo simply discards it. Undoing a saved one would leave a revoked rule in the ledger.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hosts.base.errors import ScaError
from pipeline.base.model import now
from pipeline.decisions.agenda import agenda_for
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.returned import Returned
from pipeline.storage.root import Root
from runner.base.screen import Screen
from runner.base.settings import Settings
from runner.inbox.closing import offer_guards, offer_next_steps
from runner.inbox.conflict_step import ConflictStep
from runner.inbox.keyboard import read_key, single_keys
from runner.inbox.lesson_step import LessonStep
from runner.inbox.once_step import OnceStep
from runner.inbox.returned_step import ReturnedStep
from runner.inbox.step import Desk, InboxScreen
from runner.inbox.suggestion_step import SuggestionStep
from runner.rules.suggestions import Suggestion
from runner.views.evidence import evidence_sheet
from runner.views.inbox import show_end
from runner.views.inbox_keys import WALK_KEYS
from runner.views.pager import Key, Page, Sheet, help_sheet, room_for_body, show_page

_ENTER = ("\n", "\r")
_FORWARD = ("s", " ", "right")
_BACK = ("b", "left")


@dataclass
class Waiting:
    """All that an inbox shows."""

    lessons: Sequence[Lesson] = ()
    returned: Sequence[Returned] = ()
    suggestions: Sequence[Suggestion] = ()


def _steps(desk: Desk, waiting: Waiting) -> list[InboxScreen]:
    agenda = agenda_for(waiting.lessons, desk.lessons())
    steps: list[InboxScreen] = [ReturnedStep(desk, each) for each in waiting.returned]
    steps += (SuggestionStep(desk, each) for each in waiting.suggestions)
    for group in agenda.cards:
        steps.append(ConflictStep(desk, group) if group[1:] else LessonStep(desk, group[0]))
    if agenda.said_once:
        steps.append(OnceStep(desk, agenda.said_once))
    return steps


class Walk:
    def __init__(self, root: Root, settings: Settings, screen: Screen, waiting: Waiting) -> None:
        self._desk = Desk(root, screen, settings)
        self._steps = _steps(self._desk, waiting)
        self._place = 0
        """The index of the step on the screen. One past the last step is the closing screen."""
        self._decided_at = 0
        self._first_line = 0

    def run(self) -> None:
        desk, started = self._desk, now()
        self.take_decisions()
        offer_next_steps(desk.screen, desk.root, list(desk.changed.values()))
        new = [rule for rule in desk.changed.values() if rule.history[-1].at >= started]
        if proposed := offer_guards(desk.screen, desk.root, desk.settings, new):
            self._steps, self._place = _steps(desk, Waiting(suggestions=proposed)), 0
            desk.changed.clear()
            self.take_decisions()
            offer_next_steps(desk.screen, desk.root, list(desk.changed.values()))
        if desk.refusal:
            raise desk.refusal

    def take_decisions(self) -> None:
        desk = self._desk
        try:
            with single_keys():
                while self._turn():
                    pass
        finally:
            desk.save()
            for step in self._steps:
                try:
                    step.keep_edits()
                except ScaError as error:
                    desk.refusal = error

    def _turn(self) -> bool:
        """Show a screen and act on one key. Return False when the inbox should close."""
        desk = self._desk
        if self._place == len(self._steps):
            notice, desk.notice = desk.notice, ""
            show_end(desk.screen, notice)
            return self._navigate(read_key(), may_go_on=False)
        step = self._steps[self._place]
        own = () if step.outcome else step.keys()
        page = self._show(step, own)
        key = read_key()
        pressed = next((each for each in own if each.key == key), None)
        # A rule cannot be accepted before its last line has been on the screen.
        if key in _ENTER or (pressed and pressed.approves and not page.rule_seen):
            self._first_line = page.next_line
        elif pressed:
            self._press(step, key)
        elif key == "?":
            self._read(help_sheet(desk.screen, [*own, *WALK_KEYS]))
        elif key == "v":
            self._read(evidence_sheet(desk.screen, step.evidence()))
        elif not (step.move(key) or self._navigate(key, may_go_on=True)):
            return key != "q"
        return True

    def _show(self, step: InboxScreen, own: Sequence[Key]) -> Page:
        screen, keys = self._desk.screen, [*own, *WALK_KEYS]
        notice, self._desk.notice = self._desk.notice, ""
        if step.outcome:
            notice = notice or f"{step.outcome}. Press s to go on."
        place = f"{self._place + 1} of {len(self._steps)}"
        sheet = step.sheet(place, room_for_body(screen, keys, notice))
        first_line, self._first_line = self._first_line, 0
        return show_page(screen, sheet, keys, notice, first_line)

    def _navigate(self, key: str, may_go_on: bool) -> bool:
        """Handle undo, back and forward. Return whether the key was one of those."""
        if key == "u":
            self._place = self._decided_at if self._desk.undo() else self._place
        elif key in _BACK:
            self._place = max(self._place - 1, 0)
        elif key in _FORWARD and may_go_on:
            self._place += 1
        else:
            return False
        return True

    def _press(self, step: InboxScreen, key: str) -> None:
        try:
            verdict = step.press(key)
        except ScaError as error:
            self._desk.notice = f"{error.message} {error.next_step}"
            return
        if verdict:
            self._desk.decide(verdict)
            self._decided_at = self._place
            self._place += step.is_done()

    def _read(self, sheet: Sheet) -> None:
        """Show a sheet page by page, until a key that does not turn the page."""
        page, keys = Page(), [Key("b", "back")]
        while True:
            page = show_page(self._desk.screen, sheet, keys, first_line=page.next_line)
            if read_key() not in (*_ENTER, " ", "down", "page down"):
                return

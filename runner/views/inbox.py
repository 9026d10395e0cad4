"""The inbox as a plain list, and the interactive inbox's merge and end screens."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from rich.console import RenderableType

from pipeline.base.text import counted, terms_in
from pipeline.decisions.cards import Card
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.returned import Returned
from runner.base.screen import Screen, styled
from runner.views.cards import folder_name as folder_name
from runner.views.cards import lesson_sheet
from runner.views.pager import Sheet, show_page


def likeness(one: str, other: str) -> float:
    """Score how alike two titles are: by the length of their shared words, then by spelling."""
    shared = sum(map(len, terms_in(one) & terms_in(other)))
    return shared + SequenceMatcher(None, one.lower(), other.lower()).ratio()


def card_panel(screen: Screen, card: Card, number: int, total: int) -> RenderableType:
    return lesson_sheet(screen, card, f"{number} of {total}", screen.console.height).body


def show_end(screen: Screen, notice: str) -> None:
    text = "That was the last one. Press Enter to finish, b to go back, or u to undo."
    show_page(screen, Sheet(styled(text)), (), notice)


def show_choices(screen: Screen, lessons: list[Lesson], more: bool) -> None:
    screen.console.clear()
    screen.say("Merge it into which lesson?", "bold")
    rows = [(number, each.state, each.title) for number, each in enumerate(lessons, 1)]
    screen.table(("key", "state", "lesson"), rows, wraps="lesson")
    screen.say(("Space shows more. " if more else "") + "Any other key goes back.", "dim")


def _remark(lesson: Lesson) -> str:
    remarks = " (conflicts with another)" * bool(lesson.conflicts_with)
    if any(mention.contradicts_a_line for _, mention in lesson.members):
        remarks += " (conflicts with an instruction line)"
    if lesson.written:
        path, line = lesson.written
        remarks += f" (already at {folder_name(path)}:{line})"
    return remarks


def show_list(
    screen: Screen, lessons: list[Lesson], returned: Sequence[Returned] = (), unread: int = 0
) -> None:
    if returned:
        back = [(e.sessions, folder_name(e.rule.project), e.lesson.title) for e in returned]
        heading = "rule that came back"
        screen.table(("sessions", "project", heading), back, wraps=heading)
    if lessons:
        rows = [
            (e.sessions(), folder_name(e.lead[0].project), e.lead[1].title + _remark(e))
            for e in lessons
        ]
        screen.table(("sessions", "project", "lesson"), rows, wraps="lesson")
    if unread:
        screen.say(f"Not yet read: {counted(unread, 'session')}. `sca recap` looks for lessons.")
    elif not (lessons or returned):
        screen.say("No lesson is waiting. `sca recap` and `sca drain` look for new ones.")

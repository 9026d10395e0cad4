"""The inbox's cards: a lesson, a rule the user had to repeat, and lessons that conflict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from pipeline.base.paths import short_path
from pipeline.base.text import counted
from pipeline.decisions.cards import Card
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.returned import Returned, in_force_since
from pipeline.decisions.sayings import Saying
from pipeline.guards.plain_words import describe
from pipeline.publishing.survey import may_be_due
from pipeline.storage.ledger import Rule
from pipeline.storage.records import InstructionLine, Wording
from runner.base.screen import Screen, styled, wrapped
from runner.views.evidence import day_of, in_brief
from runner.views.pager import Sheet, height_of
from runner.views.review import destination

_WIDTH = 100
_FRAME_CELLS = 6
_COLUMN_GAP = 4


def folder_name(path: str) -> str:
    # PureWindowsPath splits at both kinds of slash.
    return PureWindowsPath(path).name or path


def inner_width(screen: Screen) -> int:
    return min(screen.console.width, _WIDTH) - _FRAME_CELLS


def framed(screen: Screen, heading: Sequence[str], parts: Sequence[RenderableType]) -> Panel:
    title = styled(" · ".join(filter(None, heading)))
    width = inner_width(screen) + _FRAME_CELLS
    return Panel(Group(*parts), title=title, title_align="left", width=width, padding=(0, 2))


def _wording(wording: Wording, width: int) -> list[RenderableType]:
    title = [wrapped(wording.title, width, "bold")] * (wording.title != wording.full_text)
    return [*title, wrapped(wording.full_text, width)]


def _line_name(written: InstructionLine, project: str) -> str:
    path = Path(written.path)
    name = path.relative_to(project) if path.is_relative_to(project) else short_path(path)
    return f"{name}:{written.line}"


def _notes(card: Card) -> list[str]:
    notes = []
    if card.written:
        effect = (
            "Accepting tracks it, and writes nothing."
            if card.needs_no_writing
            else "Yours will be added."
        )
        notes.append(f"Already at {_line_name(card.written, card.project)}. {effect}")
    if card.contradicts:
        line = _line_name(card.contradicts, card.project)
        notes.append(f"It conflicts with {line}, which says: {card.contradicts.text}")
    if card.suggested_folder and not card.wording.folder:
        folder = card.suggested_folder
        notes.append(f"You said it only of work in {folder}/. Press f to keep it there.")
    if card.lesson.rejected_at is not None:
        notes.append("You rejected this before, and it has come up again since.")
    return notes


def rule_part(card: Card, width: int) -> list[RenderableType]:
    """Render the part of a card that the user approves: the text, its scope and any notes."""
    return [
        *_wording(card.wording, width),
        wrapped(f"For {destination(card.wording, card.project)}", width, "cyan"),
        *(wrapped(note, width, "yellow") for note in _notes(card)),
    ]


def _said(sayings: Sequence[Saying], width: int) -> list[RenderableType]:
    return [part for saying in sayings for part in (Text(), *in_brief(saying, width))]


def _fitted(
    screen: Screen,
    heading: Sequence[str],
    rule: list[RenderableType],
    sayings: Sequence[Saying],
    room: int,
) -> Sheet:
    """A card with as many of the latest quotes as there is room for, and at least one."""
    for first in range(max(len(sayings), 1)):
        panel = framed(screen, heading, rule + _said(sayings[first:], inner_width(screen)))
        if height_of(screen, panel) <= room:
            break
    return Sheet(panel, must_see=height_of(screen, framed(screen, heading, rule)) - 1)


def _said_in(lesson: Lesson) -> str:
    return f"said in {counted(lesson.sessions(), 'session')}"


def lesson_sheet(screen: Screen, card: Card, place: str, room: int) -> Sheet:
    heading = place, _said_in(card.lesson), folder_name(card.project)
    return _fitted(screen, heading, rule_part(card, inner_width(screen)), card.sayings, room)


def _standing(rule: Rule) -> str:
    """Say since when a rule has applied, and whether it is written in an instruction file."""
    since = day_of(in_force_since(rule))
    if written := rule.written:
        return f"Tracked since {since}, and written at {_line_name(written, rule.project)}."
    if rule.wording.scope != "local" and rule.wording.kind == "harness" and may_be_due(rule):
        return f"Your rule since {since}, but `sca apply` has not written it as it now reads."
    return f"Your rule since {since}, for {destination(rule.wording, rule.project)}."


def returned_sheet(
    screen: Screen, returned: Returned, sayings: Sequence[Saying], place: str, room: int
) -> Sheet:
    rule, width = returned.rule, inner_width(screen)
    project = "all projects" if rule.wording.scope == "user" else folder_name(rule.project)
    heading = place, f"came back in {counted(returned.sessions, 'session')}", project
    parts = [*_wording(rule.wording, width), wrapped(_standing(rule), width, "cyan")]
    if rule.guard:
        parts.append(wrapped(f"Its guard: {describe(rule.guard)}", width, "yellow"))
    return _fitted(screen, heading, parts, sayings, room)


@dataclass(frozen=True)
class Side:
    """One of several lessons that conflict."""

    lesson: Lesson
    sayings: Sequence[Saying]
    subject: Card | Rule
    """Its card, or its rule if it has been adopted."""


def _column(number: int, side: Side, width: int) -> Group:
    subject = side.subject
    if isinstance(subject, Card):
        state, rule = _said_in(side.lesson), rule_part(subject, width)
    else:
        state, rule = "your rule", _wording(subject.wording, width)
        rule.append(wrapped(_standing(subject), width, "cyan"))
    days = sorted({day_of(at) for _, at in side.lesson.messages().values()})
    dates = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    heading = Text.assemble("[", (str(number), "bold cyan"), f"] {state}")
    return Group(heading, styled(dates, "dim"), *rule, *_said(side.sayings[-1:], width))


def conflict_sheet(screen: Screen, sides: Sequence[Side], place: str) -> Sheet:
    width = (inner_width(screen) - _COLUMN_GAP) // 2
    grid = Table.grid(padding=(1, _COLUMN_GAP, 0, 0))
    for _ in range(2):
        grid.add_column()
    columns = [_column(number, side, width) for number, side in enumerate(sides, 1)]
    for first in range(0, len(columns), 2):
        grid.add_row(*columns[first : first + 2])
    heading = place, "these conflict: choose one", folder_name(sides[0].subject.project)
    panel = framed(screen, heading, [grid])
    return Sheet(panel, must_see=height_of(screen, panel) - 1)

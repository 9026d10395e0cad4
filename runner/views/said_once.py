"""The inbox's list of lessons said once, with a preview of the one under the cursor."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.rule import Rule as Line
from rich.text import Text

from pipeline.base.text import counted
from pipeline.decisions.cards import Card
from runner.base.screen import Screen, styled
from runner.views.cards import folder_name, framed, inner_width, rule_part
from runner.views.evidence import in_brief
from runner.views.pager import Sheet, height_of

_PREVIEW_LINES = 8
_FRAME_AND_DIVIDER_LINES = 3


@dataclass(frozen=True)
class Row:
    title: str
    project: str
    outcome: str


def rows_that_fit(room: int) -> int:
    return max(room - _PREVIEW_LINES - _FRAME_AND_DIVIDER_LINES, 1)


def _line(row: Row, is_current: bool, names_project: bool, width: int) -> Text:
    line = styled("> " if is_current else "  ", "bold cyan")
    if row.outcome:
        line += styled(f"{row.outcome.lower()}: ", "green")
    if names_project:
        line += styled(f"{folder_name(row.project)} · ", "dim")
    line += styled(row.title, "bold" if is_current else "dim" if row.outcome else "")
    line.truncate(width, overflow="ellipsis")
    return line


def list_sheet(
    screen: Screen, rows: Sequence[Row], cursor: int, card: Card, place: str, room: int
) -> Sheet:
    """Render the page of the list that holds the cursor, with `card` as its preview."""
    width, size = inner_width(screen), rows_that_fit(room)
    first = cursor - cursor % size
    shown = range(first, min(first + size, len(rows)))
    several = len({row.project for row in rows}) > 1
    parts: list[RenderableType] = [_line(rows[n], n == cursor, several, width) for n in shown]
    span = f"{first + 1} to {shown[-1] + 1} of {len(rows)}" if len(rows) > size else ""
    parts += [Line(span, style="dim", align="right"), *rule_part(card, width)]
    project = "" if several else folder_name(card.project)
    heading = place, f"{counted(len(rows), 'lesson')} said once", project
    bare = framed(screen, heading, parts)
    said = Group(*(part for saying in card.sayings for part in in_brief(saying, width)))
    whole = framed(screen, heading, [*parts, said])
    return Sheet(whole if height_of(screen, whole) <= room else bare, height_of(screen, bare) - 1)

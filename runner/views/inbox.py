"""The inbox's screens."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from difflib import SequenceMatcher
from pathlib import PureWindowsPath

from rich.console import Group
from rich.padding import Padding
from rich.panel import Panel
from rich.segment import SegmentLines
from rich.text import Text

from pipeline.decisions.lessons import Lesson
from pipeline.decisions.verdicts import Card
from runner.views.review import destination, quote
from runner.views.screen import Screen, counted, styled, when, wrapped

_WIDTH = 100
_FOOTER_LINES = 3
"""Below a card are a hint, the keys and the cursor."""
_FRAME_LINES = 2
"""A card ends with its padding and its border."""
_KEYS = ("accept", "edit", "reject", "merge", "change scope", "skip", "undo", "quit")


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()


def folder_name(path: str) -> str:
    # This flavour splits at both kinds of slash.
    return PureWindowsPath(path).name or path


def card_panel(screen: Screen, card: Card, number: int, total: int) -> Panel:
    wording, lesson = card.wording, card.lesson
    width = min(screen.console.width, _WIDTH)
    inner = width - 6
    parts: list[Text | Padding] = [
        wrapped(wording.title, inner, "bold"),
        wrapped(f"{wording.full_text}\n", inner),
        styled(f"For {destination(wording, card.project)}", "cyan"),
    ]
    if lesson.rejected_at is not None:
        parts.append(styled("You rejected this before, and it has come up again since.", "yellow"))
    for saying in card.sayings:
        moment = when(datetime.fromtimestamp(saying.at, UTC))
        parts.append(styled(f"\n{moment} · {saying.host} · {folder_name(saying.workspace)}", "dim"))
        parts.append(Padding(wrapped(f"“{quote(saying.quote)}”", inner - 2), (0, 0, 0, 2)))
    title = styled(f"{number} of {total} · said in {counted(lesson.sessions(), 'session')}")
    return Panel(Group(*parts), title=title, title_align="left", width=width, padding=(1, 2))


def _begin(screen: Screen, notice: str) -> None:
    screen.console.clear()
    screen.say(notice, "green")


@dataclass(frozen=True)
class Page:
    """How much of a card has been on the screen."""

    next_line: int = 0
    """Where the following page starts. After the last page, that is the top again."""
    rule_seen: bool = False


def show_card(
    screen: Screen, card: Card, number: int, total: int, notice: str, first_line: int = 0
) -> Page:
    """Show as much of the card as fits, so that no line of it scrolls away unseen."""
    console = screen.console
    lines = console.render_lines(card_panel(screen, card, number, total), pad=False)
    bare = console.render_lines(card_panel(screen, replace(card, sayings=[]), number, total))
    room = console.height - len(console.render_lines(styled(notice))) - _FOOTER_LINES
    end = first_line + max(room, 1)
    _begin(screen, notice)
    console.print(SegmentLines(lines[first_line:end], new_lines=True))
    page = Page(end if end < len(lines) else 0, rule_seen=end >= len(bare) - _FRAME_LINES)
    if page.next_line:
        screen.say(f"Enter shows {'more' if page.rule_seen else 'the rest of the rule'}.", "yellow")
    elif first_line:
        screen.say("Enter goes back to the top.", "dim")
    keys = (Text.assemble("[", (word[0], "bold cyan"), "]", word[1:]) for word in _KEYS)
    screen.say(Text(" ").join(keys))
    return page


def show_end(screen: Screen, notice: str) -> None:
    _begin(screen, notice)
    screen.say("That was the last one. Press Enter to finish, or u to undo.")


def show_choices(screen: Screen, lessons: list[Lesson], more: bool) -> None:
    screen.say("\nMerge it into which lesson?", "bold")
    rows = [(number, each.state, each.title) for number, each in enumerate(lessons, 1)]
    screen.table(("key", "state", "lesson"), rows, wraps="lesson")
    screen.say(("Space shows more. " if more else "") + "Any other key goes back.", "dim")


def show_list(screen: Screen, lessons: list[Lesson]) -> None:
    rows = [(e.sessions(), folder_name(e.lead[0].project), e.lead[1].title) for e in lessons]
    if rows:
        screen.table(("sessions", "project", "lesson"), rows, wraps="lesson")
    else:
        screen.say("No lesson is waiting. `sca drain` looks for new ones.")

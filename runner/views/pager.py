"""One screen of the inbox: a notice, as much of a body as fits, and the keys."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import RenderableType
from rich.segment import SegmentLines
from rich.text import Text

from runner.base.screen import Screen, styled, wrapped

_HINT_AND_CURSOR_LINES = 2


@dataclass(frozen=True)
class Key:
    key: str
    label: str
    help: str = ""
    approves: bool = False
    """If True, the key works only after the whole rule has been on the screen."""


@dataclass(frozen=True)
class Sheet:
    body: RenderableType
    must_see: int = 0
    """How many leading lines must have been shown before an approving key works."""


@dataclass(frozen=True)
class Page:
    """How much of a sheet has been on the screen."""

    next_line: int = 0
    """Where the following page starts. After the last page, that is the top again."""
    rule_seen: bool = False


def height_of(screen: Screen, body: RenderableType) -> int:
    return len(screen.console.render_lines(body, pad=False))


def _key_text(key: Key) -> Text:
    rest = key.label[1:] if key.label.startswith(key.key) else f" {key.label}"
    return Text.assemble("[", (key.key, "bold cyan"), "]", rest)


def _key_lines(screen: Screen, keys: Sequence[Key]) -> list[Text]:
    """Lay out the keys in lines, without breaking any label."""
    lines: list[Text] = []
    for text in map(_key_text, keys):
        if lines and lines[-1].cell_len + 2 + text.cell_len <= screen.console.width:
            lines[-1] += Text("  ") + text
        else:
            lines.append(text)
    return lines


def _notice(screen: Screen, notice: str) -> Text:
    return wrapped(notice, screen.console.width, "green")


def room_for_body(screen: Screen, keys: Sequence[Key], notice: str) -> int:
    taken = height_of(screen, _notice(screen, notice)) + len(_key_lines(screen, keys))
    return max(screen.console.height - taken - _HINT_AND_CURSOR_LINES, 1)


def show_page(
    screen: Screen, sheet: Sheet, keys: Sequence[Key], notice: str = "", first_line: int = 0
) -> Page:
    """Show as much of the sheet as fits, so that no line of it scrolls away unseen."""
    console = screen.console
    lines = console.render_lines(sheet.body, pad=False)
    end = first_line + room_for_body(screen, keys, notice)
    console.clear()
    screen.say(_notice(screen, notice))
    console.print(SegmentLines(lines[first_line:end], new_lines=True))
    page = Page(end if end < len(lines) else 0, rule_seen=end >= sheet.must_see)
    if page.next_line:
        screen.say(f"Enter shows {'more' if page.rule_seen else 'the rest of the rule'}.", "yellow")
    elif first_line:
        screen.say("Enter goes back to the top.", "dim")
    for line in _key_lines(screen, keys):
        screen.say(line)
    return page


def help_sheet(screen: Screen, keys: Sequence[Key]) -> Sheet:
    explained = [each for each in keys if each.help]
    indent = max(len(each.key) for each in explained) + 2
    lines = []
    for each in explained:
        text = wrapped(each.help, screen.console.width - indent).plain
        name = styled(each.key.ljust(indent), "bold cyan")
        lines.append(name + text.replace("\n", "\n" + " " * indent))
    return Sheet(Text("\n").join(lines))

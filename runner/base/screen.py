"""Console output that never interprets a string as Rich markup or as an escape sequence."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hosts.base.errors import ScaError
from pipeline.base.text import printable

Cell = str | int | Text
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_WORD = re.compile(f"[“（「]?(?:[{_WIDE}]|[^ {_WIDE}]+)[，。、；：！？）」”]* *| +")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def styled(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def wrapped(text: str, width: int, style: str = "") -> Text:
    """Wrap text to a width, also between Chinese or Japanese characters, which Rich cannot."""
    lines = []
    for paragraph in printable(text).expandtabs(4).split("\n"):
        lines.append("")
        for word in _WORD.findall(paragraph):
            if lines[-1] and cell_len(lines[-1] + word.rstrip()) > width:
                lines.append("")
            lines[-1] += word
    return Text("\n".join(map(str.rstrip, lines)), style)


def when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "never"


class Screen:
    def __init__(self, stderr: bool = False) -> None:
        self._console = partial(Console, stderr=stderr, markup=False, highlight=False, emoji=False)
        self.console = self._console()

    def say(self, text: str | Text = "", style: str = "", indent: int = 0) -> None:
        line = text if isinstance(text, Text) else styled(text, style)
        if indent:
            self.console.print(Padding(line, (0, 0, 0, indent), expand=False))
        else:
            self.console.print(line)

    def verbatim(self, text: str, style: str = "") -> None:
        """Print text without wrapping it, so that it can be copied."""
        self.console.print(styled(text, style), soft_wrap=True)

    def table(
        self, headings: Sequence[str], rows: Iterable[Sequence[Cell]], wraps: str = ""
    ) -> None:
        """Print a table. On a narrow screen, only the column headed `wraps` is wrapped."""
        table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
        for heading in headings:
            table.add_column(heading, no_wrap=heading != wraps, overflow="fold")
        for row in rows:
            table.add_row(*(cell if isinstance(cell, Text) else styled(str(cell)) for cell in row))
        # A pipe has no width to fit, and whoever reads it wants each row on one line.
        console = self.console if self.console.is_terminal else self._console(width=10_000)
        console.print(table)

    def diff(self, diff: str) -> None:
        for line in diff.removesuffix("\n").split("\n"):
            heading = line.startswith(("--- ", "+++ "))
            self.verbatim(line, "bold" if heading else _DIFF_STYLES.get(line[:1], ""))

    def trouble(self, message: str, next_step: str, style: str = "yellow") -> None:
        self.verbatim(message, style)
        self.verbatim(f"  → {next_step}")

    def error(self, error: ScaError) -> None:
        self.trouble(f"{error.message} [{error.code}]", error.next_step, "red")

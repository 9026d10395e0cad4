"""Checks an instruction line that a recap has noted against its file as it is now."""

from pathlib import Path

from pipeline.base.text import folded
from pipeline.storage.records import Scope, Written


def as_it_stands(written: Written) -> Written | None:
    """The line with the number that it has now. None if its file no longer holds it."""
    path = Path(written.path)
    try:
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return None
    # A long line was cut when it was noted.
    start, cut = written.text.removesuffix("…"), written.text.endswith("…")
    numbers = [
        number
        for number, line in enumerate(map(folded, text.split("\n")), 1)
        if (line.startswith(start) if cut else line == start)
    ]
    nearest = min(numbers, key=lambda number: abs(number - written.line), default=None)
    return None if nearest is None else written.model_copy(update={"line": nearest})


def reaches(written: Written, scope: Scope, project: str) -> bool:
    """Whether the line holds wherever a rule of this scope must. A project's file serves one."""
    return scope != "user" or not Path(written.path).is_relative_to(project)

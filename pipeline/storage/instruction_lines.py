"""Checks a stored line of an instruction file: where it is now, and whom it applies to."""

from pathlib import Path

from pipeline.base import git
from pipeline.base.git_queries import is_ignored
from pipeline.base.text import folded, without_comments
from pipeline.storage.records import InstructionLine, Scope, Wording


def as_it_stands(written: InstructionLine) -> InstructionLine | None:
    """The line with the number that it has now. None if its file no longer holds it."""
    path = Path(written.path)
    try:
        text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return None
    # A long line was stored truncated, ending in "…", so match it by prefix.
    start, cut = written.text.removesuffix("…"), written.text.endswith("…")
    numbers = [
        number
        for number, line in enumerate(map(folded, without_comments(text).split("\n")), 1)
        if (line.startswith(start) if cut else line == start)
    ]
    nearest = min(numbers, key=lambda number: abs(number - written.line), default=None)
    return None if nearest is None else written.model_copy(update={"line": nearest})


def is_private(written: InstructionLine, project: str) -> bool:
    """Whether the line's file is the user's alone, and not one that the project shares."""
    path = Path(written.path)
    in_project = path.is_relative_to(project) or git.top_of(written.path) not in (None, git.home())
    return not in_project or ".local." in path.name or is_ignored(path)


def reaches(written: InstructionLine, scope: Scope, project: str) -> bool:
    """Whether the line's file covers all the users and projects that a rule of `scope` would."""
    if scope == "project":
        return not is_private(written, project)
    return scope == "local" or not Path(written.path).is_relative_to(project)


def usual_scope(wording: Wording, written: InstructionLine | None, project: str) -> Scope:
    """A lesson's default scope. `project` becomes `local` if its line is in a private file."""
    is_local = wording.scope == "project" and written and is_private(written, project)
    return "local" if is_local else wording.scope

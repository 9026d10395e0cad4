"""The folder layouts that worktree tools use, which name the repository of a removed worktree."""

import re
from collections.abc import Container
from typing import NamedTuple

from pipeline.base.paths import is_home

_INSIDE = re.compile(r"(.+?)[/\\](?:\.claude[/\\]|\.)worktrees[/\\]")
_OUTSIDE = re.compile(
    r"(?P<base>.*?[/\\](?:(?P<spaces>workspaces)|(?:\.[\w-]+-|\.)?worktrees)[/\\])"
    r"(?P<first>[^/\\]+)[/\\](?P<second>[^/\\]+)"
)
_ID = re.compile(r"\d+|[0-9a-f]{4,}|(?=[a-f]*\d)[0-9a-f]{4,}-.*|[a-z]+-[0-9a-f]*\d[0-9a-f]*")


class Layout(NamedTuple):
    """A path of the form BASE/REPO/NAME or, where `may_start_with_id`, BASE/ID/REPO."""

    base: str
    first: str
    second: str
    may_start_with_id: bool

    def repository(self, known_names: Container[str], has_siblings: bool) -> str:
        """The repository's name. `has_siblings` says that BASE/first holds other worktrees."""
        if not self.may_start_with_id or has_siblings or self.first.casefold() in known_names:
            return self.first
        is_id = _ID.fullmatch(self.first) or self.second.casefold() in known_names
        return self.second if is_id else self.first


def enclosing_repository(folder: str) -> str | None:
    """REPO, for a folder in REPO/.worktrees or REPO/.claude/worktrees."""
    found = _INSIDE.match(folder)
    return found[1] if found and not is_home(found[1]) else None


def layout_of(folder: str) -> Layout | None:
    # A tool's `worktrees` folder may itself lie in a folder that the user calls `workspaces`.
    start = max(folder.find("worktrees"), 0)
    start = max(folder.rfind("/", 0, start), folder.rfind("\\", 0, start), 0)
    found = _OUTSIDE.match(folder, start)
    if not found:
        return None
    return Layout(folder[: found.end("base")], found["first"], found["second"], not found["spaces"])

"""Infers the repository of a deleted worktree from the paths that worktree tools use."""

import re
from collections.abc import Container
from typing import NamedTuple

from pipeline.base.paths import is_home

_INSIDE = re.compile(r"(.+?)[/\\](?:\.claude[/\\]|\.)worktrees[/\\]")
_TWO_NAMES = r"[/\\]([^/\\]+)[/\\]([^/\\]+)"
_WORKTREES = re.compile(r"[/\\](?:\.[\w-]+-|\.)?worktrees" + _TWO_NAMES)
_WORKSPACES = re.compile(r"[/\\]workspaces" + _TWO_NAMES)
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
    found = _WORKTREES.search(folder) or _WORKSPACES.search(folder)
    return found and Layout(folder[: found.start(1)], found[1], found[2], found.re is _WORKTREES)

"""Finds the checkout that held a path in a past session, though its folder may be gone."""

import re
from collections.abc import Iterable

from hosts.base.calls import full_path
from pipeline.base import git
from pipeline.base.paths import is_present
from pipeline.guards.patterns import is_inside
from pipeline.storage.entries import Entry
from pipeline.storage.projects.joining import Projects
from pipeline.storage.projects.layouts import enclosing_repository

_INNER_WORKTREE = re.compile(r".+/(?:\.claude/|\.)worktrees/[^/]+")


def _top_of_workspace(entry: Entry) -> str:
    workspace = full_path(entry.workspace)
    if is_present(entry.workspace):
        return git.top_of(workspace) or workspace
    project = full_path(entry.project)
    is_subfolder = is_inside(workspace, project) and not enclosing_repository(workspace)
    return project if is_subfolder else workspace


class PastCheckouts:
    """The checkouts of one project, found from its sessions' working folders and from the disk."""

    def __init__(self, entries: Iterable[Entry], projects: Projects, project: str | None) -> None:
        """With no `project`, every checkout counts."""
        one_each = {entry.workspace: entry for entry in entries}.values()
        tops = {top for e in one_each for top in (_top_of_workspace(e), full_path(e.project))}
        self._tops = sorted(tops, key=len, reverse=True)
        self._projects, self._project = projects, project
        self._found: dict[str, str | None] = {}

    def _is_own(self, top: str) -> bool:
        return self._project in (None, self._projects.of_folder(top))

    def _find(self, path: str) -> str | None:
        top = next((top for top in self._tops if is_inside(path, top)), None)
        on_disk = next(filter(self._is_own, git.tops_of(path)), "")
        top = max(top or "", on_disk, key=len) or None
        inner = _INNER_WORKTREE.match(path)
        return inner[0] if top and inner and len(inner[0]) > len(top) else top

    def top_of(self, path: str) -> str | None:
        if path not in self._found:
            self._found[path] = self._find(path)
        return self._found[path]

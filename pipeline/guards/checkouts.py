"""Finds the projects and guards that apply to a path, from compiled.json and git's own files."""

import os
import re
from collections.abc import Iterator
from functools import cache

from pipeline.base import git
from pipeline.guards.compiled import Compiled, CompiledProject
from pipeline.guards.matcher import Checkout
from pipeline.guards.patterns import CompiledGuard, is_inside

_AGENTS_OWN = re.compile(r"/\.claude[^/]*/(?:plans|projects)/")


def _identity(folder: str) -> tuple[int, int] | str:
    """Return (device, inode), which ignores symlinks and case, or the path if `stat` fails."""
    try:
        status = os.stat(folder)
    except OSError:
        return folder
    return status.st_dev, status.st_ino


class Checkouts:
    def __init__(self, compiled: Compiled, cwd: str) -> None:
        self._compiled = compiled
        self._cwd = cwd
        self.locate = cache(lambda path: list(self._checkouts(path)))
        self._in_git = cache(self._project_of_checkout)

    def _project_of_checkout(self, top: str) -> CompiledProject | None:
        repository = git.repository_at(top)
        own = {_identity(top), _identity(repository.main if repository else top)}
        projects = self._compiled.projects
        by_folder = (each for each in projects if not own.isdisjoint(map(_identity, each.folders)))
        remote = repository.remote() if repository else None
        return next(by_folder, None) or next((p for p in projects if remote in p.remotes), None)

    def _places(self, path: str) -> list[tuple[str, CompiledProject | None]]:
        """Return (root, project) for each checkout that contains a path, innermost first.

        Outside git, the root is the project's folder, or else the session's working directory.
        """
        places = [(top, self._in_git(top)) for top in git.tops_of(path)]
        places += [
            (folder, project)
            for project in self._compiled.projects
            for folder in project.folders
            if is_inside(path, folder) and not os.path.lexists(f"{folder}/.git")
            if folder != git.home() or not places
        ]
        places.sort(key=lambda place: -len(place[0]))
        # A worktree may be inside its main checkout, so keep only each project's innermost one.
        own = [
            (top, p)
            for n, (top, p) in enumerate(places)
            if not p or p not in [q for _, q in places[:n]]
        ]
        return own or [(self._cwd if is_inside(path, self._cwd) else "/", None)]

    def _checkouts(self, path: str) -> Iterator[Checkout]:
        places = self._places(path)
        for top, project in places:
            guards = [*(project.guards if project else ()), *self._compiled.everywhere.guards]
            # Edit conditions ignore files outside any project, and the agent's own plans and notes.
            if top == "/" or _AGENTS_OWN.search(path):
                guards = [guard._replace(edits=(), edited=()) for guard in guards]
            if guards:
                yield Checkout(top, git.branch_at(places[0][0]), guards)

    def all_guards(self) -> list[CompiledGuard]:
        projects = *self._compiled.projects, self._compiled.everywhere
        return [guard for project in projects for guard in project.guards]

    def projects_at(self, path: str) -> list[tuple[str, CompiledProject]]:
        """Return (checkout root, project) for each project containing a path, innermost first."""
        return [(top, project) for top, project in self._places(path) if project]

"""Finds, from the compiled file and git's own files, what holds at a path on this machine."""

import os

from pipeline.base import git
from pipeline.guards.compiled import Compiled, CompiledProject
from pipeline.guards.matcher import Checkout, CompiledGuard


def is_inside(path: str, folder: str) -> bool:
    """Whether the path is this folder, or lies in it."""
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def _identity(folder: str) -> tuple[int, int] | str:
    """The same for every path to one folder, whatever its symlinks and its case."""
    try:
        status = os.stat(folder)
    except OSError:
        return folder
    return status.st_dev, status.st_ino


class Checkouts:
    def __init__(self, compiled: Compiled, cwd: str) -> None:
        self._compiled = compiled
        self._cwd = cwd
        self._found: dict[str, Checkout | None] = {}

    def _in_git(self, top: str) -> CompiledProject | None:
        repository = git.repository_at(top)
        own = {_identity(top), _identity(repository.main if repository else top)}
        projects = self._compiled.projects
        by_folder = (each for each in projects if not own.isdisjoint(map(_identity, each.folders)))
        remote = repository.remote() if repository else None
        return next(by_folder, None) or next((p for p in projects if remote in p.remotes), None)

    def _place(self, path: str) -> tuple[str, CompiledProject | None]:
        """The top of the checkout that holds a path, and its project.

        Outside git, a project's own folder stands for its checkout, or else the session's does.
        """
        if top := git.top_of(path):
            return top, self._in_git(top)
        holders = {
            folder: project
            for project in self._compiled.projects
            for folder in project.folders
            if is_inside(path, folder)
        }
        top = max(holders, key=len, default=self._cwd if is_inside(path, self._cwd) else "/")
        return top, holders.get(top)

    def locate(self, path: str) -> Checkout | None:
        if path not in self._found:
            top, project = self._place(path)
            guards = [*(project.guards if project else ()), *self._compiled.user_guards]
            self._found[path] = Checkout(top, git.branch_at(top), guards) if guards else None
        return self._found[path]

    def all_guards(self) -> list[CompiledGuard]:
        of_projects = (guard for project in self._compiled.projects for guard in project.guards)
        return [*of_projects, *self._compiled.user_guards]

    def local_rules(self) -> str:
        """The local rules of the project that the session is in."""
        project = self._place(os.path.realpath(self._cwd))[1]
        return project.local_rules if project else ""

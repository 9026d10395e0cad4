"""Places, and what this machine's disk says about them."""

import os
from typing import NamedTuple

from pipeline.base import git, ids
from pipeline.base.paths import comparable, is_home, is_present
from pipeline.storage.projects.layouts import enclosing_repository, layout_of


class Place(NamedTuple):
    """Where a record or a rule was made: a folder, and the git remote that it had then."""

    path: str
    remote: str | None = None


class Folder(NamedTuple):
    """A path as the disk shows it now."""

    identity: str
    """The same for all the paths that the file system takes for one folder."""
    is_present: bool = False
    repository: git.Repository | None = None
    remote: str | None = None


class Disk:
    """Looks at each path once."""

    def __init__(self) -> None:
        self._folders: dict[str, Folder] = {}
        self._identities: dict[tuple[int, int], str] = {}

    def __getitem__(self, path: str) -> Folder:
        if path not in self._folders:
            self._folders[path] = self._look(path)
        return self._folders[path]

    def _look(self, path: str) -> Folder:
        if not is_present(path):
            return Folder(comparable(path))
        repository = git.repository_at(ids.canonical(path))
        main = repository.main if repository else ids.canonical(path)
        try:
            status = os.stat(main)  # noqa: PTH116
        except OSError:
            return Folder(comparable(path))
        identity = self._identities.setdefault((status.st_dev, status.st_ino), comparable(main))
        return Folder(identity, True, repository, repository.remote() if repository else None)


def is_stray_worktree(workspace: str, checkout: str) -> bool:
    """Whether a removed worktree lies in a checkout only because the home folder is one."""
    return bool(layout_of(workspace)) and is_home(checkout) and not is_present(workspace)


def place_of(workspace: str, recorded_remote: str | None = None) -> Place:
    """The place of a canonical workspace, from the disk and the transcript alone."""
    remote, is_gone = git.plain_remote(recorded_remote), not is_present(workspace)
    if is_gone and (outer := enclosing_repository(workspace)):
        return place_of(outer, recorded_remote)
    checkout = git.checkout_of(workspace)
    repository = git.repository_at(str(checkout)) if checkout else None
    if repository is None or is_stray_worktree(workspace, str(checkout)):
        return Place(workspace, remote)
    own_remote = repository.remote()
    # A removed folder with another remote was a repository of its own inside this one.
    if is_gone and remote not in (None, own_remote):
        return Place(workspace, remote)
    return Place(repository.main, own_remote or remote)

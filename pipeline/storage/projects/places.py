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

    def earlier(self) -> "Place":
        """A copy with " (earlier)" after the path, for when another repository has its folder."""
        return Place(f"{self.path} (earlier)", self.remote)


class Folder(NamedTuple):
    """A path as the disk shows it now."""

    identity: str
    """Equal for all paths to one folder (e.g. symlinks), and for a repository's worktrees."""
    is_present: bool = False
    repository: git.Repository | None = None
    remote: str | None = None


class Disk:
    """A cache of what the disk shows at each path."""

    def __init__(self) -> None:
        self._folders: dict[str, Folder] = {}
        self._identities: dict[tuple[int, int], str] = {}

    def __getitem__(self, path: str) -> Folder:
        if path not in self._folders:
            self._folders[path] = self._look(path)
        return self._folders[path]

    def is_replaced(self, place: Place, last_seen: float) -> bool:
        """Whether another repository has taken the place's folder since that time."""
        repository, remote = self[place.path].repository, self[place.path].remote
        if not repository or remote == place.remote or git.born_at(repository) <= last_seen:
            return False
        # A folder with no remote may just have had `git init` run in it. A clone replaces it.
        return bool(place.remote) or git.was_cloned(repository)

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


def is_only_under_dotfiles(workspace: str, checkout: str) -> bool:
    """Whether `checkout` is a dotfiles repository at ~ and `workspace` is not really part of it."""
    below = workspace.removeprefix(checkout).strip("/")
    is_hidden = below.startswith(".") and (is_present(workspace) or not layout_of(workspace))
    return is_home(checkout) and bool(below) and not is_hidden


def place_of(workspace: str, recorded_remote: str | None = None) -> Place:
    """The place of a canonical workspace, from the disk and the transcript alone."""
    remote, is_gone = git.plain_remote(recorded_remote), not is_present(workspace)
    if is_gone and (outer := enclosing_repository(workspace)):
        return place_of(outer, recorded_remote)
    checkout = git.checkout_of(workspace)
    repository = git.repository_at(str(checkout)) if checkout else None
    if repository is None or is_only_under_dotfiles(workspace, str(checkout)):
        return Place(workspace, remote)
    own_remote = repository.remote()
    # A removed folder with another remote was a repository of its own inside this one.
    if is_gone and remote not in (None, own_remote):
        return Place(workspace, remote)
    return Place(repository.main, own_remote or remote)

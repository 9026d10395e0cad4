"""Which project a workspace belongs to, read from git's own files."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from hosts.errors import ScaError
from pipeline.base import ids
from pipeline.storage.entries import Entry

_ORIGIN = re.compile(r'\[remote "origin"\][^\[]*?^\s*url\s*=\s*(\S+)', re.MULTILINE)
_URL = re.compile(r"(?:\w+://)?(?:[^/]*@)?(.*?)(?:\.git)?/*(?:\?.*)?", re.DOTALL)
_INNER_WORKTREE = re.compile(r"(.+?)[/\\](?:\.claude[/\\]|\.)worktrees[/\\]")


def _git_text(path: Path) -> str:
    with suppress(OSError, ValueError):
        return os.fsdecode(path.read_bytes()).strip()
    return ""


def checkout_of(folder: str) -> Path | None:
    """The top of the git checkout that holds this folder."""
    path = Path(folder)
    places = (path, *path.parents) if path.is_absolute() else ()
    return next((place for place in places if os.path.lexists(place / ".git")), None)


def _main_checkout(checkout: Path) -> Path:
    link = _git_text(checkout / ".git")
    private = checkout / link.removeprefix("gitdir:").strip()
    # A submodule has the same kind of link, but no `commondir`: it is a project of its own.
    if not link or not (common := _git_text(private / "commondir")):
        return checkout
    shared = (private / common).resolve()
    return shared.parent if shared.name == ".git" else shared


def plain_remote(url: str | None) -> str | None:
    """A remote's address as host/path: the same over SSH and HTTPS, and with no password."""
    found = _URL.fullmatch(url or "")
    return re.sub(r":(\d+/)?", "/", found[1], count=1).lower() or None if found else None


class Projects:
    """Places workspaces in projects, a removed worktree by what other sessions have shown."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._by_workspace: dict[str, str] = {}
        self._by_remote: dict[str, set[str]] = {}
        for entry in entries:
            self._learn(entry.workspace, entry.project, entry.remote)

    def _learn(self, workspace: str, project: str, remote: str | None) -> None:
        if workspace != project:
            self._by_workspace[workspace] = project
        if remote:
            self._by_remote.setdefault(remote, set()).add(project)

    def place(self, workspace: str, recorded_remote: str | None = None) -> tuple[str, str | None]:
        """The project of a canonical workspace, and its remote."""
        remote = plain_remote(recorded_remote)
        checkout = checkout_of(workspace)
        project = None if is_present(workspace) else self._remembered(workspace, remote)
        if project is None and checkout:
            main = _main_checkout(checkout)
            origin = _ORIGIN.search(_git_text(main / ".git" / "config"))
            project, remote = str(main), remote or plain_remote(origin and origin[1])
            for link in main.glob(".git/worktrees/*/gitdir"):
                self._learn(str(Path(_git_text(link)).parent), project, None)
        project = project or workspace
        self._learn(workspace, project, remote)
        return project, remote

    def _remembered(self, workspace: str, remote: str | None) -> str | None:
        path = PurePosixPath(workspace)
        for place in map(str, (path, *path.parents)):
            if place in self._by_workspace:
                return self._by_workspace[place]
        if inner := _INNER_WORKTREE.match(workspace):
            return self.place(inner[1], remote)[0]
        clones = self._by_remote.get(remote or "", ())
        return min(clones, key=lambda clone: (not is_present(clone), clone), default=None)


def is_present(workspace: str) -> bool:
    return workspace.startswith("/") and os.path.isdir(workspace)  # noqa: PTH112


def workspace_from(given: str | Path) -> str:
    """A folder that the user named, in the form that records hold."""
    text = str(given)
    windows = re.match(r"[A-Za-z]:[\\/]|\\\\", text)
    return text if windows else ids.canonical(str(Path(text).expanduser().absolute()))


def project_of(given: str | Path, entries: Iterable[Entry] = ()) -> str:
    """The project that the user means by a folder, whatever `register --project` made of it."""
    workspace, entries = workspace_from(given), list(entries)
    if any(entry.project == workspace for entry in entries):
        return workspace
    known = next((entry.project for entry in entries if entry.workspace == workspace), None)
    return known or Projects(entries).place(workspace)[0]


def check_included(patterns: Sequence[str], *folders: str) -> None:
    """Refuse a folder that an `exclude` glob matches, or that lies in one that it matches."""
    for pattern in patterns:
        glob = os.path.expanduser(pattern).replace("\\", "/").rstrip("/")  # noqa: PTH111
        # A relative glob matches at any depth.
        glob = glob if re.match(r"[/*]|\w:|$", glob) else f"*/{glob}"
        for folder in folders:
            path = folder.replace("\\", "/") + "/"
            forms = (f"{form}{tail}" for form in (glob, ids.canonical(glob)) for tail in ("", "/*"))
            if any(fnmatchcase(path, form) for form in forms):
                message = f"{folder} is excluded by {pattern!r}."
                raise ScaError("excluded", message, "To analyse it, edit `exclude` in config.toml.")

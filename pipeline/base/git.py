"""What git's own files say about a folder. git is not run, and need not be installed."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.base import ids

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]*)', re.MULTILINE)
_URL = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(.*?)(?:\.git)?/*(?:\?.*)?", re.DOTALL)


@dataclass(frozen=True)
class Repository:
    main: str
    """The main checkout, or the folder of a bare repository."""
    git_folder: Path

    def remote(self, follow: bool = True) -> str | None:
        """The address of `origin`, or of the only remote.

        A clone of a local repository gets that repository's remote, or else its path.
        """
        urls = dict(_REMOTE.findall(_text(self.git_folder / "config")))
        url = (urls.popitem()[1] if len(urls) == 1 else urls.get("origin", "")).strip()
        local = url.removeprefix("file://")
        if follow and local.startswith(("/", ".")):
            folder = ids.canonical(str(Path(self.main, local))).removesuffix("/.git")
            if source := repository_at(folder):
                return source.remote(follow=False) or source.main
        return plain_remote(url)

    def worktrees(self) -> list[str]:
        """The linked worktrees, with those that were deleted but not yet pruned."""
        links = {link.parent: _text(link) for link in self.git_folder.glob("worktrees/*/gitdir")}
        return [ids.canonical(str((base / text).parent)) for base, text in links.items() if text]


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        return path.read_text("utf-8-sig", "replace").strip()
    return ""


def checkout_of(folder: str) -> Path | None:
    """The top of the git checkout that holds this folder."""
    path = Path(folder)
    places = (path, *path.parents) if path.is_absolute() else ()
    return next((place for place in places if os.path.lexists(place / ".git")), None)


def repository_at(folder: str) -> Repository | None:
    """The repository of which this very folder is a checkout, a worktree or the bare form."""
    top = Path(folder)
    if not os.path.lexists(top / ".git"):
        is_bare = all(os.path.lexists(top / name) for name in ("HEAD", "objects", "config"))
        return Repository(folder, top) if is_bare else None
    link = _text(top / ".git").removeprefix("gitdir:").strip()
    private = top / (link or ".git")
    # A submodule has the same kind of link, but no `commondir`: it is a repository of its own.
    if not link or not (common := _text(private / "commondir")):
        return Repository(folder, private)
    shared = Path(ids.canonical(str(private / common)))
    return Repository(str(shared.parent if shared.name == ".git" else shared), shared)


def plain_remote(url: str | None) -> str | None:
    """A remote's address as host/path: the same over SSH and HTTPS, and with no password."""
    found = _URL.fullmatch(url or "")
    return re.sub(r":(\d+/|/)?", "/", found[1], count=1).lower() or None if found else None

"""What git's own files say about a folder. git is not run, and need not be installed.

The hook loads this module before each call of an agent, so it avoids pathlib, which loads slowly.
"""

import os
import re
from contextlib import suppress
from os.path import dirname, join, lexists, realpath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

# The hook imports this module and needs few of these patterns, so they are not precompiled.
_REMOTE = r'(?m)^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]*)'
_HEAD_RECORD = rb"\0([!-#])HEAD[\x80-\xff]*[\0-\x7f]"
"""Matches a reftable's HEAD record up to its value. Type `#` means a length, then a ref name."""
_URL = r"(?s)(?:([\w+]+)://)?(?:[^/]*@)?([^/:]+)(?(1)(?::(\d+))?/|[:/])/*(.*?)(?:\.git)?/*(?:\?.*)?"
_INSTEAD_OF = r'(?im)^\s*\[url "([^"]+)"\][^\[]*?^\s*insteadof\s*=\s*"?([^"\s]+)'
_SSH_HOST = r"(?ims)^\s*host[ \t=]+([^\n]+)(.*?)(?=^\s*(?:host|match)[ \t=]|\Z)"
_FORMS = (
    (r"^(?:ssh|altssh|www)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^(?:ssh\.dev\.azure\.com|vs-ssh\.visualstudio\.com)/v3/", "dev.azure.com/"),
    (r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"/_git/", "/"),
    (r"^([^/]+)/scm/(?=[^/]+/[^/]+$)", r"\1/"),
)
"""(pattern, replacement) pairs that rewrite a repository's alternative URLs to the usual one."""


class Repository(NamedTuple):
    main: str
    """The main checkout, or the folder of a bare repository."""
    git_folder: str

    def remote(self, follow: bool = True) -> str | None:
        """The address of `origin`, or of the only remote.

        A clone of a local repository gets that repository's remote, or else its path.
        """
        urls = dict(re.findall(_REMOTE, _text(self.git_folder, "config")))
        url = (urls.popitem()[1] if len(urls) == 1 else urls.get("origin", "")).strip()
        local = url.removeprefix("file://")
        if follow and local.startswith(("/", ".")):
            folder = _resolved(self.main, local).removesuffix("/.git")
            if source := repository_at(folder):
                return source.remote(follow=False) or source.main
        return plain_remote(url)

    def worktrees(self) -> list[str]:
        """The linked worktrees, with those that were deleted but not yet pruned."""
        links = {}
        with suppress(OSError), os.scandir(join(self.git_folder, "worktrees")) as entries:
            links = {entry.path: _text(entry.path, "gitdir") for entry in entries}
        return [_resolved(base, dirname(text)) for base, text in links.items() if text]


def _text(folder: str, name: str) -> str:
    with suppress(OSError, ValueError), open(join(folder, name), "rb") as file:
        return file.read().decode("utf-8-sig", "replace").strip()
    return ""


def _resolved(folder: str, path: str) -> str:
    """Join a path from a git file to `folder`. Resolve symlinks, unless the path contains a NUL."""
    return join(folder, path) if "\0" in path else realpath(join(folder, path))


def home() -> str:
    return realpath(os.path.expanduser("~"))


def tops_of(path: str) -> list[str]:
    """The root folders of the git checkouts that contain this path, innermost first.

    A dotfiles repository at ~ counts only for ~ itself, its direct files and its hidden folders.
    """
    tops, folder = [], path.rstrip("/") or "/"
    while path.startswith("/"):
        if lexists(join(folder, ".git")) and (folder != home() or _is_own_to(folder, path)):
            tops.append(folder)
        if folder == dirname(folder):
            break
        folder = dirname(folder)
    return tops


def _is_own_to(home: str, path: str) -> bool:
    """Whether a path is the home folder, a file in it, or lies in one of its hidden folders."""
    name = path[len(home) :].strip("/")
    return not name or name.startswith(".") or ("/" not in name and os.path.isfile(path))


def top_of(path: str) -> str | None:
    return next(iter(tops_of(path)), None)


def checkout_of(folder: str) -> "Path | None":
    """`top_of`, as a Path."""
    from pathlib import Path

    return Path(top) if (top := top_of(folder)) else None


def own_git_folder(top: str) -> str:
    """A checkout's .git folder. In a worktree or a submodule, .git is a file that names it."""
    return join(top, _text(top, ".git").removeprefix("gitdir:").strip() or ".git")


def branch_at(top: str) -> str | None:
    """The branch that a checkout is on. None if its HEAD is detached."""
    folder = own_git_folder(top)
    head = _head_in_reftable(join(folder, "reftable")) or _text(folder, "HEAD")
    _, is_branch, name = head.partition("refs/heads/")
    return name if is_branch else None


def _head_in_reftable(folder: str) -> str:
    """HEAD's target in a reftable folder: a ref name, "detached", or "" if no table has HEAD."""
    for name in reversed(_text(folder, "tables.list").split()):
        with suppress(OSError), open(join(folder, name), "rb") as table:
            if found := re.search(_HEAD_RECORD, table.read(1 << 16)):
                start = found.end() + 1
                length = found.string[found.end()] if found[1] == b"#" else 0
                return found.string[start : start + length].decode(errors="replace") or "detached"
    return ""


def repository_at(folder: str) -> Repository | None:
    """The repository if `folder` is itself a checkout root, a worktree root or a bare repo."""
    if not lexists(join(folder, ".git")):
        is_bare = all(lexists(join(folder, name)) for name in ("HEAD", "objects", "config"))
        return Repository(folder, folder) if is_bare else None
    private = own_git_folder(folder)
    # A submodule has no `commondir`: it is a repository of its own.
    if not (common := _text(private, "commondir")):
        return Repository(folder, private)
    shared = _resolved(private, common)
    return Repository(shared.removesuffix("/.git") or "/", shared)


def plain_remote(url: str | None) -> str | None:
    """A remote's address as host/path: the same in each of its forms, and with no password."""
    if not url or url.startswith(("/", ".", "file://")):
        return (url or "").removeprefix("file://").rstrip("/").removesuffix(".git") or None
    for base, short in re.findall(_INSTEAD_OF, _text(home(), ".gitconfig")):
        url = base + url[len(short) :] if url.startswith(short) else url
    found = re.fullmatch(_URL, url)
    if not found:
        return url.lower()
    scheme, host, port, path = found.groups("")
    is_web = scheme.startswith("http")
    host = (host if is_web else _ssh_host(host)).lower()
    # Keep a non-default port for HTTP, and for localhost, where it identifies a tunnel. Drop other
    # SSH ports, so that a repository's SSH and HTTP addresses compare equal.
    if port and port not in ("80", "443", "22") and (is_web or host in ("localhost", "127.0.0.1")):
        host += f":{port}"
    plain = f"{host}/{path}".lower()
    for form, usual in _FORMS:
        plain = re.sub(form, usual, plain)
    return plain


def _ssh_host(name: str) -> str:
    """The host that a name in ~/.ssh/config stands for."""
    for names, settings in re.findall(_SSH_HOST, _text(join(home(), ".ssh"), "config")):
        real = re.search(r"(?im)^\s*hostname[\s=]+(\S+)", settings)
        if real and name in names.split():
            return real[1].replace("%h", name)
    return name


def born_at(repository: Repository) -> float:
    """When a repository was cloned or made on this disk. Zero if nothing shows it."""
    with suppress(OSError):
        return os.stat(join(repository.git_folder, "description")).st_mtime
    return 0


def was_cloned(repository: Repository) -> bool:
    return "\tclone: " in _text(repository.git_folder, "logs/HEAD").partition("\n")[0]

"""Asks git about an instruction file. Where git cannot be run, every answer is no."""

import os
from datetime import datetime
from pathlib import Path

from hosts.calling import process
from pipeline.base import git

_CHECKOUT_SECONDS = 0.5
"""git writes its index this soon after the files that it checks out."""


def _git(path: Path, *arguments: str) -> str:
    argv = ["git", "--no-optional-locks", *arguments, "--", path.name]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        finished = process.run(argv, timeout=30, cwd=path.parent, env=env)
    except OSError:
        return ""
    return "" if finished.status else finished.stdout.decode(errors="replace").strip()


def is_ignored(path: Path) -> bool:
    return bool(git.top_of(str(path)) and _git(path, "check-ignore"))


def was_taken_out_by_git(path: Path, tag: str, written: datetime) -> bool:
    """Whether a checkout or a stash, and not a person, has removed a tag since it was written."""
    top = git.top_of(str(path))
    index = Path(git.own_git_folder(top), "index") if top else None
    if not (index and index.exists() and index.stat().st_mtime > written.timestamp()):
        return False
    log = ("log", "-1", "-m", "-s", "--format=%H", "--no-textconv", f"-S{tag}")
    # This branch has had the tag, so it was deleted in a commit or in the working file.
    if _git(path, *log, "HEAD"):
        return False
    is_fresh = 0 <= index.stat().st_mtime - path.stat().st_mtime < _CHECKOUT_SECONDS
    is_restored = is_fresh and not _git(path, "diff", "--name-only", "HEAD")
    return is_restored or bool(_git(path, *log, "--all", "--reflog"))

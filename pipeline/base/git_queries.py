"""Runs git queries on an instruction file. If git cannot run, results are False or empty."""

import os
import re
from datetime import datetime
from pathlib import Path

from hosts.calling import process
from pipeline.base import git

_CHECKOUT_SECONDS = 0.5
"""The longest expected delay between git checking out a file and writing its index."""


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
    """Whether a checkout or stash, not an edit, removed `tag` from the file after `written`.

    `tag` is the short id that marks a rule in an instruction file.
    """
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


def was_ever_tracked(path: Path) -> bool:
    """Whether a commit of this branch has had this file or folder, which may be gone."""
    nearest = next(each for each in path.parents if each.is_dir())
    missing = nearest / path.relative_to(nearest).parts[0]
    return bool(_git(missing, "log", "-1", "--format=%H"))


def line_times(path: Path) -> dict[int, float]:
    """When each line of a file was last changed, by its number. Empty if git cannot tell."""
    blame = _git(path, "blame", "-w", "--no-textconv", "--line-porcelain")
    found = re.findall(r"(?ms)^([0-9a-f]{40,}) \d+ (\d+).*?^author-time (\d+)", blame)
    # git blame dates uncommitted lines (all-zero hash) as now, so use the file's mtime for them.
    return {int(n): float(at) if name.strip("0") else path.stat().st_mtime for name, n, at in found}

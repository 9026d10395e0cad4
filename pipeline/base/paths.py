"""Folder paths as transcripts record them, which may come from another machine."""

import os
import posixpath
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from pipeline.base import ids

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_HOME = re.compile(r"/root|/home/[^/]+|(?:/|[A-Za-z]:[\\/])Users[\\/][^\\/]+")


def is_present(workspace: str) -> bool:
    """Whether the path is a folder on this machine."""
    return workspace.startswith("/") and os.path.isdir(workspace)  # noqa: PTH112


def is_home(folder: str) -> bool:
    """Whether the path is this user's home, or looks like a home folder (such as /Users/bob)."""
    return bool(_HOME.fullmatch(folder)) or folder == ids.canonical(str(Path.home()))


def workspace_from(given: str | Path) -> str:
    """Make a user-given path absolute, with symlinks resolved. A Windows path is unchanged."""
    text = str(given)
    return text if _WINDOWS.match(text) else ids.canonical(str(Path(text).expanduser().absolute()))


def comparable(path: str) -> str:
    """Normalise a path for comparison: its separators, and its case on Windows and macOS."""
    if _WINDOWS.match(path):
        path = path.replace("\\", "/").casefold()
    elif sys.platform == "darwin":
        path = unicodedata.normalize("NFC", path).casefold()
    return path.rstrip("/") or path


def last_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def parents(path: str) -> Iterator[str]:
    """The folders that hold this one, nearest first, without the file system's root."""
    while (end := max(path.rfind("/"), path.rfind("\\"))) > 0:
        path = path[:end]
        yield path


def short_path(path: str | Path) -> str:
    text, home = str(path), str(Path.home())
    return "~" + text.removeprefix(home) if text.startswith(home + "/") else text


def folder_around(files: Iterable[str]) -> str:
    """Return the deepest folder that holds all of these files, or "" if there are none."""
    folders = [str(PurePosixPath(each).parent) for each in files if each.startswith("/")]
    return posixpath.commonpath(folders) if folders else ""

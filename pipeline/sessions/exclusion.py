"""The `exclude` setting: folders from which nothing is read or sent."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.base.paths import comparable
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry


def _globs(pattern: str) -> set[str]:
    """Expand an `exclude` pattern into globs for the matching folders and everything in them."""
    glob = os.path.expanduser(pattern).replace("\\", "/").rstrip("/")  # noqa: PTH111
    # A relative glob matches at any depth.
    glob = glob if re.match(r"[/*]|\w:|$", glob) else f"*/{glob}"
    return {f"{form}{tail}" for form in (glob, ids.canonical(glob)) for tail in ("", "/*")}


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


class Exclusion:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._globs = [(pattern, glob) for pattern in patterns for glob in _globs(pattern)]
        self._matches: dict[str, str | None] = {}
        self.globs = [glob for _, glob in self._globs]

    def pattern_for(self, folder: str) -> str | None:
        """The first pattern that matches the folder, or a folder that holds it."""
        if folder not in self._matches:
            # Ignore case for Windows paths and on macOS, as `comparable` does.
            form = _fold if comparable(f"{folder}/A") == comparable(f"{folder}/a") else str
            path = form(folder.replace("\\", "/") + "/")
            found = (pattern for pattern, glob in self._globs if fnmatchcase(path, form(glob)))
            self._matches[folder] = next(found, None)
        return self._matches[folder]

    def covers(self, *folders: str) -> bool:
        return any(self.pattern_for(folder) is not None for folder in folders)


def included(catalog: Catalog, entries: Iterable[Entry], patterns: Sequence[str]) -> list[Entry]:
    """The entries whose workspace and project are not excluded."""
    if not patterns:
        return list(entries)
    exclusion, projects = Exclusion(patterns), catalog.projects
    return [entry for entry in entries if not exclusion.covers(*projects.folders_of(entry))]


def check_included(patterns: Sequence[str], *folders: str) -> None:
    """Refuse a folder that an `exclude` glob matches, or that lies in one that it matches."""
    exclusion = Exclusion(patterns)
    for folder in folders:
        if (pattern := exclusion.pattern_for(folder)) is not None:
            message = f"{folder} is excluded by {pattern!r}."
            raise ScaError("excluded", message, "To analyse it, edit `exclude` in config.toml.")

"""Which instruction files OpenCode loads."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hosts.base.agent import CallFailed
from hosts.base.instructions import Files, Instructions, Loaded
from hosts.opencode.settings import config_folder, project_files, read_settings, reads_claudes

_AGENTS, _CLAUDE = "AGENTS.md", "CLAUDE.md"


def _upwards(folder: Path) -> list[Path]:
    """From a folder up to its checkout's root, or outside a checkout to the file system's."""
    places = [folder, *folder.parents]
    depth = next((n for n, place in enumerate(places) if (place / ".git").exists()), len(places))
    return places[: depth + 1]


def _listed(folders: list[Path]) -> Iterator[Path]:
    """The files that the `instructions` setting names, by path or by glob."""
    with suppress(CallFailed, OSError):
        for entry in read_settings(os.environ, project_files(folders)).instructions:
            pattern = str(Path.home() / entry[2:]) if entry.startswith("~/") else entry
            for folder in [Path("/")] if pattern.startswith("/") else folders:
                found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
                yield from (folder / name for name in sorted(found))


class OpenCodeInstructions(Instructions):
    def __init__(self) -> None:
        self._claude = [_CLAUDE] if reads_claudes("PROMPT") else []
        moved = os.environ.get("OPENCODE_CONFIG_DIR")
        self._own = (Path(moved) if moved else config_folder(os.environ)) / _AGENTS
        self._personal = [self._own, *(Path.home() / ".claude" / name for name in self._claude)]
        self.names = [_AGENTS, *self._claude, "CONTEXT.md"]

    def _of_project(self, folders: list[Path], files: Files) -> list[Path]:
        """Return the files with the first of `names` that exists. OpenCode ignores later names."""
        by_name = (files.existing(folder / name for folder in folders) for name in self.names)
        return next(filter(None, by_name), [])

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        folders = _upwards(folder) if folder else []
        personal = files.existing(self._personal)[:1]
        return files.whole([*personal, *self._of_project(folders, files), *_listed(folders)])

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        if checkout is None:
            return [*files.existing(self._personal), self._own]
        named = [checkout / name for name in self.names]
        return [*files.existing(named), *named]

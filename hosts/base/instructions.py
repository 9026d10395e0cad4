"""Works out which instruction files (such as AGENTS.md) a host loads. Each host subclasses this."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

LARGEST_FILE = 4 * 1024 * 1024


class Files:
    """A view of the text files on disk, with the `planned` writes applied in memory.

    `Instructions` read files only through this, so that sca can test a change before making it.
    """

    def __init__(self, planned: Mapping[Path, str | None] | None = None) -> None:
        self._planned = planned or {}
        self._real: dict[Path, Path] = {}
        self._by_inode: dict[tuple[int, int], Path] = {}
        self._texts: dict[Path, str | None] = {}

    def after(self, planned: Mapping[Path, str | None]) -> "Files":
        """Return a view with other planned writes. Keys are `real` paths; None deletes a file."""
        files = Files(planned)
        files._real, files._by_inode, files._texts = self._real, self._by_inode, self._texts
        return files

    def real(self, path: Path) -> Path:
        """Return one canonical path for a file, whichever symbolic or hard link `path` is."""
        if path not in self._real:
            real = Path(os.path.realpath(path))
            with suppress(OSError):
                status = real.stat()
                real = self._by_inode.setdefault((status.st_dev, status.st_ino), real)
            self._real[path] = real
        return self._real[path]

    def text(self, path: Path) -> str | None:
        """A file's text, or None if there is no regular file that can be read."""
        real = self.real(path)
        if real not in self._texts:
            self._texts[real] = None
            with suppress(OSError):
                if real.is_file():
                    with real.open("rb") as file:
                        self._texts[real] = file.read(LARGEST_FILE).decode(errors="replace")
        return self._planned.get(real, self._texts[real])

    def existing(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if self.text(path) is not None]

    def whole(self, paths: Iterable[Path]) -> list["Loaded"]:
        """Return a `Loaded` with the full text of each non-empty file, without duplicates."""
        real = dict.fromkeys(map(self.real, paths))
        return [Loaded(path, text) for path in real if (text := self.text(path))]

    def below(self, folder: Path, suffix: str) -> list[Path]:
        """The files at any depth in a folder whose names end in `suffix`."""
        real = self.real(folder)
        planned = (path for path in self._planned if real in path.parents and path.suffix == suffix)
        return sorted({*real.rglob(f"*{suffix}"), *planned})


@dataclass(frozen=True)
class Loaded:
    """An instruction file that a host sends to its model."""

    path: Path
    """The canonical path, from `Files.real`."""
    text: str
    """As much of the file as the host reads."""
    cap: int | None = None
    """The size in bytes at which the host stops reading this file."""
    cap_setting: str = ""
    """The host's setting that raises `cap`."""
    skipped_because: str = ""
    """Why the host does not load this file until the user acts, and what they can do.

    sca may still write rules to the file. The text completes "HOST does not load RULE: ".
    """


def from_the_top(folder: Path, markers: Collection[str] = (".git",)) -> list[Path]:
    """Return the folders from the checkout root down to `folder`, or `[folder]` if no checkout."""
    places = [folder, *folder.parents]
    tops = (n for n, place in enumerate(places) if any((place / m).exists() for m in markers))
    return places[next(tops, 0) :: -1]


class Instructions(ABC):
    """One host's way of finding instruction files."""

    names: Collection[str]
    """A sub-folder with an entry of one of these names has instructions of its own."""

    def __init__(self, home: Path) -> None:
        self._home = home

    @abstractmethod
    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        """Return the files that a session in `folder` loads. With None, only user-level files."""

    @abstractmethod
    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        """Return the files that a checkout's rules (None: user-level rules) may go in, best first.

        They need not exist. The caller skips a file that the host would not load, or whose creation
        would stop the host from loading another.
        """

    def in_effect(self, folder: Path | None) -> list[Loaded]:
        """The files that a session in `folder` loads today, with no action of the user's."""
        return [each for each in self.loaded(folder, Files()) if not each.skipped_because]

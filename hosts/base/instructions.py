"""Which instruction files a host loads. Each host that has such files models its own."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

LARGEST_FILE = 4 * 1024 * 1024


class Files:
    """The text files on disk, as they would be once the `planned` texts were written.

    A host's model reads files only through this, so that sca can try a change before making it.
    """

    def __init__(self, planned: Mapping[Path, str | None] | None = None) -> None:
        self._planned = planned or {}
        self._real: dict[Path, Path] = {}
        self._by_inode: dict[tuple[int, int], Path] = {}
        self._texts: dict[Path, str | None] = {}

    def after(self, planned: Mapping[Path, str | None]) -> "Files":
        """These files with other changes planned. The keys are `real` paths, and None deletes."""
        files = Files(planned)
        files._real, files._by_inode, files._texts = self._real, self._by_inode, self._texts
        return files

    def real(self, path: Path) -> Path:
        """One name for a file, however many symbolic or hard links lead to it."""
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
        """Each of these files that has text, once."""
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
    """From `Files.real`."""
    text: str
    """As much of the file as the host reads."""
    cap: int | None = None
    """The size in bytes at which the host stops reading this file."""
    cap_setting: str = ""
    """The host's setting that raises `cap`."""
    skipped_because: str = ""
    """Why the host does not load this file until the user acts, and what they can do.

    The file may still take rules. The text completes "HOST does not load RULE: ".
    """


def from_the_top(folder: Path, markers: Collection[str] = (".git",)) -> list[Path]:
    """The folders from the top of the checkout down to this one. With no checkout, this alone."""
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
        """What a session that starts in `folder` loads. With None, the user's own files alone."""

    @abstractmethod
    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        """The files that may take a checkout's rules, or with None the user's, best first.

        They need not exist. One that `loaded` would skip, or that would hide another, is not used.
        """

    def in_effect(self, folder: Path | None) -> list[Loaded]:
        """The files that a session in `folder` loads today, with no action of the user's."""
        return [each for each in self.loaded(folder, Files()) if not each.skipped_because]

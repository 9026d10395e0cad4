"""Where a host's sessions are kept, and how one is read: files here, SQLite in `database.py`.

A locator names a session, or one file of it. It is the file's path, followed by `#` and an id where
one file holds many sessions. Records store locators, so a locator must not change with the version.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol, runtime_checkable

from hosts.events import UUID, Head, Transcript
from hosts.lines import Observer, check_compressed, read_lines
from hosts.reader import Line

Stamp = tuple[str, int, int]
"""A locator, a size, and the time of the last change in nanoseconds.

A session is read again when either number changes, whether it grew, shrank or was rewritten.
"""

_UUID = re.compile(UUID)


class Source(Protocol):
    """Each method may raise `ScaError`. One from `transcript_busy` costs no record an attempt."""

    def stamps(self, locators: Iterable[str]) -> Iterable[Stamp]:
        """The stamps of those that still exist. An idle drain asks for every one, so be quick."""

    def labels(self, locator: str) -> Iterable[str]:
        """The session ids that a locator's text suggests. Nothing is opened."""

    def label(self, session_id: str) -> str:
        """As much of this id as a locator holds."""

    def locators_in(self, path: Path) -> list[str]:
        """The sessions that a file named by the user may hold."""

    def head(self, locator: Path) -> Head | None:
        """Whose session it is, from as little reading as will do. None if not this host's."""

    def read(
        self,
        locator: Path,
        head: Head,
        message_chars: int,
        call_chars: int,
        observe: Observer | None,
    ) -> Transcript:
        """Read events, cutting longer messages and calls. `observe` is given all that was read."""


def file_stamp(path: str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return path, status.st_size, status.st_mtime_ns


class Files(ABC):
    """A source with a file for each session, whose name holds the session's id."""

    def stamps(self, locators: Iterable[str]) -> Iterator[Stamp]:
        return filter(None, map(file_stamp, locators))

    def labels(self, locator: str) -> list[str]:
        name = locator.rpartition(os.sep)[2]
        return _UUID.findall(name) or [name.partition(".")[0]]

    def label(self, session_id: str) -> str:
        return session_id

    def locators_in(self, path: Path) -> list[str]:
        return [str(path)]

    @abstractmethod
    def head(self, locator: Path) -> Head | None: ...

    @abstractmethod
    def read(
        self,
        locator: Path,
        head: Head,
        message_chars: int,
        call_chars: int,
        observe: Observer | None,
    ) -> Transcript: ...


@runtime_checkable
class LineFormat(Protocol):
    """A format with one JSON row on each line. A host with these two methods needs no `source`."""

    def head(self, path: Path) -> Head | None:
        """Read a file's first rows. None if it is not a session of this host."""

    def read(
        self, head: Head, lines: Iterable[Line], message_chars: int, call_chars: int
    ) -> Transcript:
        """Read rows into events, cutting messages and calls that are longer than given."""


class LineFiles(Files):
    """JSONL files, which may be compressed."""

    def __init__(self, rows: LineFormat) -> None:
        self.rows = rows

    def head(self, locator: Path) -> Head | None:
        return self.rows.head(locator)

    def read(
        self,
        locator: Path,
        head: Head,
        message_chars: int,
        call_chars: int,
        observe: Observer | None,
    ) -> Transcript:
        check_compressed(locator)
        return self.rows.read(head, read_lines(locator, observe), message_chars, call_chars)

"""Sends each locator to the database or to the JSON files, whichever it names."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hosts.events import Head, Transcript
from hosts.lines import Observer
from hosts.opencode import database, documents
from hosts.opencode.rows import StoredMessage
from hosts.source import Source, Stamp

DATABASE = database.OpenCodeDatabase()
_DOCUMENTS = documents.Documents()


def _in_database(locator: str) -> bool:
    """A file's path may hold a `#` too, but then a folder or a suffix follows it."""
    _, mark, session_id = locator.rpartition("#")
    return bool(mark) and "." not in session_id and "/" not in session_id


def _holder(locator: str | Path) -> Source:
    return DATABASE if _in_database(str(locator)) else _DOCUMENTS


def stored_messages(locator: str) -> Iterator[StoredMessage]:
    if _in_database(locator):
        return database.messages_at(locator)
    return documents.load(Path(locator))[1]


class OpenCodeSource:
    def stamps(self, locators: Iterable[str]) -> Iterator[Stamp]:
        in_database: list[str] = []
        files: list[str] = []
        for locator in locators:
            (in_database if _in_database(locator) else files).append(locator)
        yield from DATABASE.stamps(in_database)
        yield from _DOCUMENTS.stamps(files)

    def labels(self, locator: str) -> Iterable[str]:
        return _holder(locator).labels(locator)

    def label(self, session_id: str) -> str:
        return session_id

    def locators_in(self, path: Path) -> list[str]:
        return DATABASE.locators_in(path) or [str(path)]

    def head(self, locator: Path) -> Head | None:
        return _holder(locator).head(locator)

    def read(
        self,
        locator: Path,
        head: Head,
        message_chars: int,
        call_chars: int,
        observe: Observer | None,
    ) -> Transcript:
        return _holder(locator).read(locator, head, message_chars, call_chars, observe)

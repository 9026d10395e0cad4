"""A source whose sessions are rows of a SQLite file. It is opened read-only, and never copied."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hosts.errors import ScaError, transcript_busy
from hosts.events import Head, Transcript
from hosts.lines import Observer
from hosts.source import Stamp

_MAGIC = b"SQLite format 3\0"
_LOCK_SECONDS = 1
_IDS_IN_A_QUERY = 200


class Database(ABC):
    """A subclass gives one query and two methods. Its locators are `PATH#SESSION_ID`."""

    @abstractmethod
    def stamp_query(self, database: sqlite3.Connection) -> str:
        """A query for each session's `id`, `size` (0 will do) and `changed` (nanoseconds).

        The file's own time is no use: it is shared by all sessions, and stands still in WAL mode.
        """

    @abstractmethod
    def head_of(self, database: sqlite3.Connection, session_id: str) -> Head | None:
        """None if there is no such session."""

    @abstractmethod
    def read_rows(
        self,
        database: sqlite3.Connection,
        head: Head,
        message_chars: int,
        call_chars: int,
        observe: Observer | None,
    ) -> Transcript:
        """All its queries see one state of the database, whatever the host writes meanwhile."""

    def locators(self, path: str, where: str = "1") -> list[str]:
        """The sessions in a database, for `transcripts()`: all, or those that fit `where`."""
        with opened(path) as database:
            rows = database.execute(f"SELECT id FROM ({self.stamp_query(database)}) WHERE {where}")
            return [f"{path}#{session_id}" for (session_id,) in rows]

    def locators_in(self, path: Path) -> list[str]:
        if not path.is_file():
            return [str(path)]
        with path.open("rb") as file:
            is_sqlite = file.read(len(_MAGIC)) == _MAGIC
        return self.locators(str(path)) if is_sqlite else []

    def stamps(self, locators: Iterable[str]) -> Iterator[Stamp]:
        wanted: dict[str, dict[str, str]] = defaultdict(dict)
        for locator in locators:
            path, _, session_id = locator.rpartition("#")
            wanted[path][session_id] = locator
        for path, by_id in wanted.items():
            if Path(path).is_file():
                for session_id, size, changed in self._stamp_rows(path, list(by_id)):
                    if session_id in by_id:
                        yield by_id[session_id], size or 0, changed or 0

    def _stamp_rows(self, path: str, session_ids: list[str]) -> list[tuple[str, int, int]]:
        """A few sessions are looked up by id. For many, one scan of all is quicker."""
        with opened(path) as database:
            query = f"SELECT id, size, changed FROM ({self.stamp_query(database)})"
            if len(session_ids) > _IDS_IN_A_QUERY:
                return database.execute(query).fetchall()
            places = ", ".join("?" * len(session_ids))
            return database.execute(f"{query} WHERE id IN ({places})", session_ids).fetchall()

    def labels(self, locator: str) -> list[str]:
        return [locator.rpartition("#")[2]]

    def label(self, session_id: str) -> str:
        return session_id

    def head(self, locator: Path) -> Head | None:
        path, _, session_id = str(locator).rpartition("#")
        if not Path(path).is_file():
            return None
        with opened(path) as database:
            return self.head_of(database, session_id)

    def read(
        self,
        locator: Path,
        head: Head,
        message_chars: int,
        call_chars: int,
        observe: Observer | None,
    ) -> Transcript:
        with opened(str(locator).rpartition("#")[0]) as database:
            return self.read_rows(database, head, message_chars, call_chars, observe)


@contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    """Open a database in one read transaction. `immutable=1` would miss the newest rows."""
    file = Path(path).absolute()
    # To read in WAL mode SQLite makes two files. A backup on a read-only disk has neither.
    is_backup = not (os.access(file.parent, os.W_OK) or Path(f"{path}-wal").exists())
    address = f"{file.as_uri()}?mode=ro{'&immutable=1' if is_backup else ''}"
    try:
        with closing(sqlite3.connect(address, timeout=_LOCK_SECONDS, uri=True)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        if str(error).startswith(("no such table", "no such column")) and Path(path).stat().st_size:
            message = f"{path} has a layout that sca does not know ({error})."
            raise ScaError("transcript_unsupported", message, "Upgrade sca.") from None
        # A lock, a half-written file or a lost permission is no fault of any one session.
        raise transcript_busy(f"Cannot read {path} now: {error}.") from None

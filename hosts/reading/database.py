"""Opens a host's SQLite file read-only. It is never copied."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hosts.base.errors import ScaError, transcript_busy

_LOCK_SECONDS = 1
_MAGIC = b"SQLite format 3\0"


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


@contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    """Open a database in one read transaction. `immutable=1` would miss the newest rows."""
    file = Path(path).absolute()
    # Reading in WAL mode creates -wal and -shm files, which fails in a read-only folder. With no
    # -wal file there, nothing is writing, so `immutable` is safe.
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
        # A lock, a half-written file or a permission error is not one session's fault: retry later.
        raise transcript_busy(f"Cannot read {path} now: {error}.") from None

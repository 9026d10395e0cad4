"""OpenCode's database. It also holds logins, in tables that sca never reads."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import Stamp
from hosts.opencode import rows
from hosts.opencode.reader import OpenCodeReader
from hosts.opencode.rows import Session, StoredMessage
from hosts.opencode.second_generation import translated
from hosts.reading.database import opened
from hosts.reading.rows import decode_or_none

_MESSAGES = """
    SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"""
_PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_SECOND_MESSAGES = """
    SELECT id, type, CAST(data AS BLOB) FROM session_message
    WHERE session_id = ? AND type IN ('user', 'assistant') ORDER BY seq"""
_SECOND_PARTS = "SELECT CAST(data AS BLOB) FROM session_part WHERE message_id = ? ORDER BY ordinal"
_IDS_IN_A_QUERY = 200
_SECOND = "session_v2"
"""OpenCode 2's session table. It copies sessions here, and leaves OpenCode 1's rows in place."""


def _has_table(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def _session_tables(database: sqlite3.Connection) -> list[str]:
    return [name for name in ("session", _SECOND) if _has_table(database, name)] or ["session"]


def _all_sessions(database: sqlite3.Connection) -> str:
    """Return SQL for the session rows of OpenCode 1 and 2. A session may have a row in each."""
    columns = "id, directory, parent_id, permission, time_created, time_updated"
    tables = _session_tables(database)
    return " UNION ALL ".join(
        f"SELECT {columns}, '{name}' AS origin FROM {name}" for name in tables
    )


def _messages(database: sqlite3.Connection, session_id: str) -> Iterator[StoredMessage]:
    """Yield a session's messages, from the tables of whichever OpenCode version updated it last."""
    latest = f"""
        SELECT origin FROM ({_all_sessions(database)})
        WHERE id = ? ORDER BY time_updated DESC, origin"""
    if database.execute(latest, [session_id]).fetchone() == (_SECOND,):
        has_parts = _has_table(database, "session_part")
        for message_id, role, data in database.execute(_SECOND_MESSAGES, [session_id]):
            more = database.execute(_SECOND_PARTS, [message_id]) if has_parts else ()
            yield translated(role, data or b"", [part for (part,) in more])
        return
    for message_id, info in database.execute(_MESSAGES, [session_id]):
        parts = [data or b"" for (data,) in database.execute(_PARTS, [message_id])]
        yield StoredMessage(info or b"", parts)


def locators(path: str, where: str = "1") -> list[str]:
    """The sessions in a database: all, or those that fit an SQL condition."""
    with opened(path) as database:
        query = f"SELECT DISTINCT id FROM ({_all_sessions(database)}) WHERE {where}"
        return [f"{path}#{session_id}" for (session_id,) in database.execute(query)]


def stamps(locators: Iterable[str]) -> Iterator[Stamp]:
    """Yield (locator, size, mtime) from each session's row, since the file's mtime is shared.

    "Size" is the seconds from creation to last update, so the newer of two copies counts as larger.
    """
    wanted: dict[str, set[str]] = defaultdict(set)
    for locator in locators:
        path, _, session_id = locator.rpartition("#")
        wanted[path].add(session_id)
    for path in (path for path in wanted if Path(path).is_file()):
        # A few sessions are looked up by id. For many, one scan of all is quicker.
        few = list(wanted[path]) if len(wanted[path]) <= _IDS_IN_A_QUERY else []
        where = f"WHERE id IN ({', '.join('?' * len(few))})" if few else ""
        with opened(path) as database:
            query = f"""
                SELECT id, (max(time_updated) - time_created) / 1000, max(time_updated) * 1000000
                FROM ({_all_sessions(database)}) {where} GROUP BY id"""
            found = database.execute(query, few).fetchall()
        for session_id, size, changed in found:
            if session_id in wanted[path]:
                yield f"{path}#{session_id}", size or 0, changed or 0


def head_at(locator: Path) -> Head | None:
    path, _, session_id = str(locator).rpartition("#")
    if not Path(path).is_file():
        return None
    with opened(path) as database:
        # A session can have a row from each OpenCode version. Version 1's comes first, because
        # only its `permission` column shows whether the session was headless.
        rows_of = f"({_all_sessions(database)}) WHERE id = ? ORDER BY origin"
        query = f"SELECT directory, parent_id, permission FROM {rows_of}"
        for directory, parent_id, permission in database.execute(query, [session_id]):
            rules = decode_or_none(rows.PERMISSIONS, permission or "[]")
            return Session(session_id, directory or "", parent_id, rules).head()
    return None


def read_at(locator: Path, head: Head, options: ReadOptions) -> Transcript:
    with opened(str(locator).rpartition("#")[0]) as database:
        messages = partial(_messages, database)
        # Only `evidence` includes subagents here. Other detail levels read them separately.
        reader = OpenCodeReader(head, options, messages if options.detail == "evidence" else None)
        return reader.read_messages(messages(head.session_id))


def is_in_database(locator: str) -> bool:
    """Whether a locator names a session in a database, and not a file with `#` in its path."""
    _, mark, session_id = locator.rpartition("#")
    return bool(mark) and "." not in session_id and "/" not in session_id


def messages_at(locator: str) -> Iterator[StoredMessage]:
    path, _, session_id = locator.rpartition("#")
    with opened(path) as database:
        yield from _messages(database, session_id)


def uses_organisation(path: str) -> bool:
    """Whether OpenCode takes settings from an organisation. This table holds no secret."""
    query = "SELECT 1 FROM account_state WHERE active_org_id IS NOT NULL"
    with opened(path) as database:
        return _has_table(database, "account_state") and bool(database.execute(query).fetchone())

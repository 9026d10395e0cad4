"""OpenCode's database. It also holds logins, in tables that sca never reads."""

import sqlite3
from collections.abc import Iterator
from functools import partial

from hosts.database import Database, opened
from hosts.events import Head, Transcript
from hosts.lines import Observer
from hosts.opencode import rows
from hosts.opencode.reader import OpenCodeReader
from hosts.opencode.rows import Session, StoredMessage
from hosts.opencode.second_generation import translated
from hosts.reader import decode_or_none

_MESSAGES = """
    SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"""
_PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_SECOND_MESSAGES = """
    SELECT id, type, CAST(data AS BLOB) FROM session_message
    WHERE session_id = ? AND type IN ('user', 'assistant') ORDER BY seq"""
_SECOND_PARTS = "SELECT CAST(data AS BLOB) FROM session_part WHERE message_id = ? ORDER BY ordinal"
_SECOND = "session_v2"
"""OpenCode 2 copies each session into this table, and leaves the first generation's in place."""


def _has_table(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def _session_tables(database: sqlite3.Connection) -> list[str]:
    return [name for name in ("session", _SECOND) if _has_table(database, name)] or ["session"]


def _all_sessions(database: sqlite3.Connection) -> str:
    """A query for the rows of both generations, so a session may have two."""
    columns = "id, directory, parent_id, permission, time_created, time_updated"
    tables = _session_tables(database)
    return " UNION ALL ".join(
        f"SELECT {columns}, '{name}' AS origin FROM {name}" for name in tables
    )


def _messages(database: sqlite3.Connection, session_id: str) -> Iterator[StoredMessage]:
    """The messages in the generation that has last worked on the session."""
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


class OpenCodeDatabase(Database):
    def stamp_query(self, database: sqlite3.Connection) -> str:
        # A session's size is its age when it last changed, so of two copies the later one wins.
        return f"""
            SELECT id, (max(time_updated) - time_created) / 1000 AS size,
            max(time_updated) * 1000000 AS changed, parent_id
            FROM ({_all_sessions(database)}) GROUP BY id"""

    def head_of(self, database: sqlite3.Connection, session_id: str) -> Head | None:
        # Only the first generation marks a headless session, so its row goes first.
        rows_of = f"({_all_sessions(database)}) WHERE id = ? ORDER BY origin"
        query = f"SELECT directory, parent_id, permission FROM {rows_of}"
        for directory, parent_id, permission in database.execute(query, [session_id]):
            rules = decode_or_none(rows.PERMISSIONS, permission or "[]")
            return Session(session_id, directory or "", parent_id, rules).head()
        return None

    def read_rows(
        self,
        database: sqlite3.Connection,
        head: Head,
        message_chars: int,
        call_chars: int,
        observe: Observer | None,
    ) -> Transcript:
        messages = partial(_messages, database)
        # An outline of a database lists each subagent's session too, with its own messages.
        reader = OpenCodeReader(head, message_chars, call_chars, messages if call_chars else None)
        return reader.read_messages(messages(head.session_id), observe)


def messages_at(locator: str) -> Iterator[StoredMessage]:
    path, _, session_id = locator.rpartition("#")
    with opened(path) as database:
        yield from _messages(database, session_id)


def uses_organisation(path: str) -> bool:
    """Whether OpenCode takes settings from an organisation. This table holds no secret."""
    query = "SELECT 1 FROM account_state WHERE active_org_id IS NOT NULL"
    with opened(path) as database:
        return _has_table(database, "account_state") and bool(database.execute(query).fetchone())

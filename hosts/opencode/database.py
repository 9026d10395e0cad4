"""OpenCode's database. It also holds logins, in tables that sca never reads."""

import sqlite3
from collections.abc import Iterator
from functools import partial

from hosts.database import Database, opened
from hosts.errors import ScaError
from hosts.events import Head, Transcript
from hosts.lines import Observer
from hosts.opencode import rows
from hosts.opencode.reader import OpenCodeReader
from hosts.opencode.rows import Session, StoredMessage
from hosts.reader import decode_or_none

_MESSAGES = """
    SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"""
_PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
# A row that only notes a switch of model or agent holds none of the conversation.
_IN_NEWER_FORMAT = "SELECT 1 FROM session_message WHERE type NOT LIKE '%switched'"
_SINCE_LAST_MESSAGE = """
    AND session_id = :id AND time_created >
    (SELECT coalesce(max(time_updated), -1) FROM message WHERE session_id = :id)"""


def _has_table(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def _messages(database: sqlite3.Connection, session_id: str) -> Iterator[StoredMessage]:
    for message_id, info in database.execute(_MESSAGES, [session_id]):
        parts = [data or b"" for (data,) in database.execute(_PARTS, [message_id])]
        yield StoredMessage(info or b"", parts)


class OpenCodeDatabase(Database):
    # A session's size is its age when it last changed, so that of two copies the later one wins.
    stamp_query = """
        SELECT id, (time_updated - time_created) / 1000 AS size, time_updated * 1000000 AS changed
        FROM session"""

    def head_of(self, database: sqlite3.Connection, session_id: str) -> Head | None:
        query = "SELECT directory, parent_id, permission FROM session WHERE id = ?"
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
        moved = (
            _has_table(database, "session_message")
            and database.execute(
                _IN_NEWER_FORMAT + _SINCE_LAST_MESSAGE, {"id": head.session_id}
            ).fetchone()
        )
        if moved:
            raise ScaError(
                "transcript_unsupported",
                f"Session {head.session_id} is in a newer format of OpenCode's (session_message).",
                "Upgrade sca, then run `sca drain --retry-failed`.",
            )
        messages = partial(_messages, database)
        # An outline of a database lists each subagent's session too, with its own messages.
        reader = OpenCodeReader(head, message_chars, call_chars, messages if call_chars else None)
        return reader.read_messages(messages(head.session_id), observe)


def messages_at(locator: str) -> Iterator[StoredMessage]:
    path, _, session_id = locator.rpartition("#")
    with opened(path) as database:
        yield from _messages(database, session_id)


def has_newer_format(path: str) -> bool:
    with opened(path) as database:
        return _has_table(database, "session_message") and bool(
            database.execute(_IN_NEWER_FORMAT).fetchone()
        )


def uses_organisation(path: str) -> bool:
    """Whether OpenCode takes settings from an organisation. This table holds no secret."""
    query = "SELECT 1 FROM account_state WHERE active_org_id IS NOT NULL"
    with opened(path) as database:
        return _has_table(database, "account_state") and bool(database.execute(query).fetchone())

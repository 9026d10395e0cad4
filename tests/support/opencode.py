"""Writes sessions into a database with the layout that the real OpenCode made."""

import json
import sqlite3
import time
from contextlib import closing
from functools import cache
from pathlib import Path

RECORDED = Path(__file__).parents[1] / "data/recorded-more/opencode/1.19.5/opencode.db.sql"
_SESSION = """
    INSERT OR REPLACE INTO session
    (id, project_id, slug, directory, title, version, time_created, time_updated, parent_id)
    VALUES (?, 'global', 'slug', ?, 'A title', '1.19.5', ?, ?, ?)"""


@cache
def _layout():
    """The recording's tables, with no rows but the list of migrations that made them."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(RECORDED.read_text())
        statements = list(database.iterdump())
    kept = ("CREATE", 'INSERT INTO "migration"')
    return "\n".join(["BEGIN;", *(each for each in statements if each.startswith(kept)), "COMMIT;"])


def _parts(parts):
    return [{"type": "text", "text": each} if isinstance(each, str) else each for each in parts]


def user(*parts):
    return {"role": "user"}, _parts(parts)


def agent(*parts, model="local/stand-in", **fields):
    provider, _, name = model.partition("/")
    return {"role": "assistant", "providerID": provider, "modelID": name, **fields}, _parts(parts)


def tool(name, arguments, **state):
    status = "error" if "error" in state else "completed"
    return {"type": "tool", "tool": name, "state": {"status": status, "input": arguments, **state}}


def corrected(rule="Keep money in cents", model="local/stand-in"):
    said = f"No, not like that. RULE: {rule}"
    return [
        user("Add a total."),
        agent("Added.", model=model),
        user(said),
        agent("Done.", model=model),
    ]


def save_sessions(sessions, workspace, home=None, age=3600, parent=None):
    """Save lists of messages by session id, each a second older than the last. Returns the file."""
    path = (home or Path.home() / ".local/share/opencode") / "opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    layout = "" if path.exists() else f"PRAGMA journal_mode = WAL;{_layout()}"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"PRAGMA synchronous = OFF;{layout}")
        for older, (name, messages) in enumerate(sessions.items()):
            start = int((time.time() - age - older) * 1000)
            end = start + len(messages)
            database.execute(_SESSION, (name, str(workspace), start, end, parent))
            for at, (info, parts) in enumerate(messages, start):
                message = f"msg_{name}_{at}"
                data = json.dumps({"time": {"created": at}} | info)
                row = (message, name, at, at, data)
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
                for place, part in enumerate(parts):
                    row = (f"prt_{message}_{place:03}", message, name, at, at, json.dumps(part))
                    database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", row)
    return path

"""Writes the database of the made-up host `vault`."""

import json
import sqlite3
import time
from contextlib import closing


def save_chats(home, chats, folder, age=3600):
    """`chats` maps a session's id to its turns: the human's and the agent's, one after another."""
    path = home / ".vault" / "chats.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    updated = int((time.time() - age) * 1000)
    rows = [(name, str(folder), updated, json.dumps(turns)) for name, turns in chats.items()]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS chat (id PRIMARY KEY, folder, updated, turns)")
        database.executemany("REPLACE INTO chat VALUES (?, ?, ?, ?)", rows)
    return path

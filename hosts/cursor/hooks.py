"""Cursor's hooks, which are listed in hooks.json. This follows its documentation only."""

from types import MappingProxyType

from hosts.cursor.dialect import EVENTS
from hosts.hooks.json_hooks import JsonHooks


class CursorHooks(JsonHooks):
    events = EVENTS
    has_groups = False
    handler = MappingProxyType({"timeout": 10})
    new_file = '{"version": 1}\n'
    lacks = ("asked", "subagents", "offer", "answers")
    caveat = "These hooks follow Cursor's documentation, and have never been run in Cursor."

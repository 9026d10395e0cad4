"""sca's entries in a host's file of hooks. Claude Code and Codex use the same layout."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import msgspec

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from hosts.hooks import json_text
from hosts.hooks.protocol import BEFORE_CALL, SESSION_START, SUBAGENT_START, TOOL_MATCHER

EVENTS = (BEFORE_CALL, SESSION_START, SUBAGENT_START)
_TIMEOUT_SECONDS = 10
_BOM = "\ufeff"
_JSON_SPACE = " \t\r\n"
_WHOLE_FILE, _TOP, _HOOKS = "file", "top", "hooks"


class _Handler(msgspec.Struct):
    command: object = None


class _Group(msgspec.Struct):
    hooks: list[_Handler] = []


class _Events(msgspec.Struct):
    PreToolUse: list[_Group] = []
    SessionStart: list[_Group] = []
    SubagentStart: list[_Group] = []


class _Layout(msgspec.Struct):
    hooks: _Events = msgspec.field(default_factory=_Events)


class Entry(NamedTuple):
    """Where one of sca's commands stands in the file."""

    event: str
    group: int
    place: int
    command: str
    is_alone: bool
    """Its group has no other command."""
    is_last: bool
    """No other command follows it, among those of its event."""


def _group(event: str, command: str) -> dict[str, object]:
    handlers = [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]
    matcher = {"matcher": TOOL_MATCHER} if event == BEFORE_CALL else {}
    return {**matcher, "hooks": handlers}


class HooksFile:
    """A file's text, with edits that are made in memory. `is_ours` recognises sca's commands."""

    def __init__(self, path: Path, is_ours: Callable[[str], bool]) -> None:
        self.path = path
        self._is_ours = is_ours
        try:
            self.original = read_small_file(path).decode() if path.exists() else None
            self._bom = _BOM if (self.original or "").startswith(_BOM) else ""
            self._text = (self.original or "").removeprefix(_BOM)
            json.loads(self._text.strip(_JSON_SPACE) or "{}")
            self.entries()
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            message = f"{path} is not JSON that lists hooks, so sca leaves it alone: {error}."
            raise ScaError("settings_unreadable", message, "Mend that file.") from None

    @property
    def text(self) -> str:
        return self._bom + self._text

    def _layout(self) -> _Layout:
        return msgspec.json.decode(self._text.strip() or "{}", type=_Layout)

    def entries(self) -> list[Entry]:
        found = []
        for event in EVENTS:
            groups: list[_Group] = getattr(self._layout().hooks, event)
            for index, group in enumerate(groups):
                for place, handler in enumerate(group.hooks):
                    if isinstance(command := handler.command, str) and self._is_ours(command):
                        is_last = index == len(groups) - 1 and place == len(group.hooks) - 1
                        is_alone = len(group.hooks) == 1
                        found.append(Entry(event, index, place, command, is_alone, is_last))
        return found

    def containers(self) -> set[str]:
        """Which of the things that hold sca's entries exist: the file, `hooks` and each event."""
        present = {_WHOLE_FILE} if self.original is not None else set()
        if not self._text.strip():
            return present
        hooks = json.loads(self._text).get(_HOOKS)
        return present | {_TOP} | (set() if hooks is None else {_HOOKS, *set(hooks) & set(EVENTS)})

    def install(self, command: str) -> None:
        """Give each event one entry. One that is there keeps its place, and a new one is last."""
        if not self._text.strip():
            self._text = "{}\n" + self._text
        for event in EVENTS:
            own = [entry for entry in self.entries() if entry.event == event]
            for extra in reversed(own[1:]):
                self._remove(extra)
            if own:
                location = (_HOOKS, event, own[0].group, "hooks", own[0].place, "command")
                if own[0].command != command:
                    self._text = json_text.replaced(self._text, location, command)
                continue
            if _HOOKS not in self.containers():
                self._text = json_text.appended(self._text, (), _HOOKS, {})
            if event not in self.containers():
                self._text = json_text.appended(self._text, (_HOOKS,), event, [])
            group = _group(event, command)
            self._text = json_text.appended(self._text, (_HOOKS, event), None, group)

    def _remove(self, entry: Entry) -> None:
        group = (_HOOKS, entry.event, entry.group)
        location = group if entry.is_alone else (*group, "hooks", entry.place)
        self._text = json_text.removed(self._text, location)

    def uninstall(self, keep: Collection[str]) -> bool:
        """Remove sca's entries, and each container that this empties, unless `keep` names it.

        Return False if the file itself should go.
        """
        entries = self.entries()
        if not entries:
            return self.original is not None
        for entry in reversed(entries):
            self._remove(entry)
        for event in {entry.event for entry in entries}.difference(keep):
            if not json.loads(self._text)[_HOOKS][event]:
                self._text = json_text.removed(self._text, (_HOOKS, event))
        if _HOOKS not in keep and not json.loads(self._text)[_HOOKS]:
            self._text = json_text.removed(self._text, (_HOOKS,))
        if _TOP in keep or json.loads(self._text):
            return True
        self._text = self._text.removeprefix("{}\n")
        return _WHOLE_FILE in keep

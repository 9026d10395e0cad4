"""sca's entries in a JSON file of hooks, which may hold the user's own hooks and settings too."""

import json
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hosts.base.errors import ScaError
from hosts.base.hook_events import Moment
from hosts.base.hooks import Hooks
from hosts.hooks import json_text

_MODULE = ["-EP", "-m", "runner.hook"]
# Python exits with 2 if it cannot start the hook, and hosts treat status 2 as "deny the call".
_NEVER_FAILS = " || true"
_TOP, _HOOKS = "top", "hooks"


class _Entry(NamedTuple):
    event: str
    location: tuple[str | int, ...]
    """The JSON keys and indexes that lead to this entry's handler."""
    program: list[str]
    matcher: object
    is_alone: bool
    """Its group has no other handler."""
    is_last: bool


def _program_of(command: object) -> list[str] | None:
    """Return the argv of a hook command that sca wrote (any data root or Python), else None."""
    with suppress(ValueError):
        if isinstance(command, str) and command.endswith(_NEVER_FAILS):
            words = shlex.split(command.removesuffix(_NEVER_FAILS))
            return words if words[1:4] == _MODULE and len(words) in (5, 6) else None
    return None


def command_for(program: Sequence[str]) -> str:
    return shlex.join(program) + _NEVER_FAILS


class JsonHooks(Hooks):
    """The default layout is Claude Code's: each event has groups, and each group has handlers."""

    events: Mapping[str, Moment]
    matcher = ""
    """The pattern for the names of the tools whose calls sca wants to see."""
    has_groups = True
    command_key = "command"
    handler: Mapping[str, object] = {"type": "command", "timeout": 10}
    new_file = "{}\n"

    def _hooks_in(self, text: str) -> dict[str, Any]:
        """Parse the file's table of hooks. Raise if sca could not safely edit it."""
        try:
            hooks: dict[str, Any] = json.loads(text.strip() or "{}").get(_HOOKS, {})
            for event in self.events.keys() & hooks.keys():
                lists = hooks[event], *(each.get(_HOOKS, []) for each in hooks[event])
                if not all(isinstance(each, list) for each in lists):
                    raise ValueError(f"`{event}` has an entry of another form")
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "it has another layout"
            message = f"{self.file} is not JSON that lists hooks, so sca leaves it alone: {cause}."
            raise ScaError("settings_unreadable", message, "Mend that file.") from None
        return hooks

    def _entries(self, text: str) -> list[_Entry]:
        found, hooks = [], self._hooks_in(text)
        for event in self.events:
            groups = hooks.get(event, [])
            for index, group in enumerate(groups):
                handlers = group.get(_HOOKS, []) if self.has_groups else [group]
                for place, each in enumerate(handlers):
                    if program := isinstance(each, dict) and _program_of(
                        each.get(self.command_key)
                    ):
                        location = (_HOOKS, event, index, _HOOKS, place)[: 3 + 2 * self.has_groups]
                        is_last = (index, place) == (len(groups) - 1, len(handlers) - 1)
                        matcher, is_alone = group.get("matcher"), len(handlers) == 1
                        found.append(_Entry(event, location, program, matcher, is_alone, is_last))
        return found

    def _matcher_for(self, event: str) -> str | None:
        return self.matcher if self.matcher and self.events[event] in ("call", "result") else None

    def program_in(self, text: str) -> list[str] | None:
        return next((entry.program for entry in self._entries(text)), None)

    def missing_in(self, text: str) -> set[Moment]:
        current = {e.event for e in self._entries(text) if e.matcher == self._matcher_for(e.event)}
        return {moment for event, moment in self.events.items() if event not in current}

    def containers(self, text: str) -> set[str]:
        hooks = self._hooks_in(text)
        has_table = bool(text.strip()) and _HOOKS in json.loads(text)
        return {*[_TOP] * bool(text.strip()), *[_HOOKS] * has_table, *hooks}

    def moves_others(self, text: str) -> bool:
        return not all(entry.is_last for entry in self._entries(text))

    def installed(self, text: str, program: Sequence[str]) -> str:
        """Return the text with sca's entries updated in place, and any missing ones appended."""
        text, command = text if text.strip() else self.new_file + text, command_for(program)
        for event in self.events:
            own, matcher = (
                [e for e in self._entries(text) if e.event == event],
                self._matcher_for(event),
            )
            # A matcher that other handlers share, or that is missing, cannot be changed in place.
            stays = own[:1] and (own[0].matcher == matcher or (own[0].is_alone and own[0].matcher))
            for extra in reversed(own[bool(stays) :]):
                text = _without(text, extra)
            if not stays:
                text = self._with_entry(text, event, command)
                continue
            if own[0].program != list(program):
                text = json_text.replaced(text, (*own[0].location, self.command_key), command)
            if own[0].matcher != matcher:
                text = json_text.replaced(text, (*own[0].location[:3], "matcher"), matcher)
        return text

    def _with_entry(self, text: str, event: str, command: str) -> str:
        if _HOOKS not in self.containers(text):
            text = json_text.appended(text, (), _HOOKS, {})
        if event not in self._hooks_in(text):
            text = json_text.appended(text, (_HOOKS,), event, [])
        handler = {self.command_key: command, **self.handler}
        entry = {_HOOKS: [handler]} if self.has_groups else handler
        matcher = {"matcher": self.matcher} if self._matcher_for(event) else {}
        return json_text.appended(text, (_HOOKS, event), None, matcher | entry)

    def uninstalled(self, text: str, keep: Collection[str]) -> str:
        entries = self._entries(text)
        for entry in reversed(entries):
            text = _without(text, entry)
        for event in {entry.event for entry in entries}.difference(keep):
            if not self._hooks_in(text)[event]:
                text = json_text.removed(text, (_HOOKS, event))
        if _HOOKS not in keep and not self._hooks_in(text):
            text = json_text.removed(text, (_HOOKS,))
        is_only_sca = _TOP not in keep and json.loads(text) == json.loads(self.new_file)
        return text.removeprefix(self.new_file) if is_only_sca else text


def _without(text: str, entry: _Entry) -> str:
    return json_text.removed(text, entry.location[: 3 if entry.is_alone else None])

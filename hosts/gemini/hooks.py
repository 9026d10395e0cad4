"""Gemini CLI's hooks, which are listed in its settings.json."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType

import msgspec

from hosts.base.hooks import Ability, Trust
from hosts.gemini.dialect import DIALECT, EVENTS
from hosts.gemini.settings import is_trusted
from hosts.hooks.json_hooks import JsonHooks
from hosts.reading.settings import read_json


class _Switch(msgspec.Struct):
    enabled: bool = True


class _Settings(msgspec.Struct, rename="camel"):
    hooks_config: _Switch = msgspec.field(default_factory=_Switch)


class GeminiHooks(JsonHooks):
    events = EVENTS
    matcher = DIALECT.tools.matcher
    handler = MappingProxyType({"type": "command", "name": "sca", "timeout": 10_000})
    lacks: tuple[Ability, ...] = ("subagents",)
    caveat = "It runs no hook in a folder that you have not trusted."

    def trust(self, program: Sequence[str]) -> Trust:
        is_on = read_json(self.file, _Settings).hooks_config.enabled
        return "trusted" if is_on and is_trusted(self.file.parent, Path.cwd()) else "disabled"

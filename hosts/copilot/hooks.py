"""Copilot CLI's hooks. It loads each file in its `hooks` folder, so sca has one of its own."""

from types import MappingProxyType

from hosts.base.hooks import Ability
from hosts.copilot.dialect import EVENTS
from hosts.hooks.json_hooks import JsonHooks


class CopilotHooks(JsonHooks):
    events = EVENTS
    has_groups = False
    command_key = "bash"
    handler = MappingProxyType({"type": "command", "timeoutSec": 10})
    new_file = '{"version": 1}\n'
    lacks: tuple[Ability, ...] = ("offer",)
    caveat = "`uses` cannot name its MCP tools."

"""Codex's hooks, which are listed in hooks.json and run only once the user has trusted them."""

import json
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from hosts.base.errors import ScaError
from hosts.base.hooks import Trust
from hosts.calling.program import Program
from hosts.hooks.json_hooks import JsonHooks, command_for
from hosts.hooks.protocol import EVENTS, TOOLS
from hosts.reading.rows import rows_in

_LIST_ID = "sca-hooks"


class _Hook(msgspec.Struct, rename="camel"):
    command: str | None = None
    enabled: bool = True
    trust_status: str = ""


class _Folder(msgspec.Struct):
    hooks: list[_Hook]


class _Listing(msgspec.Struct):
    data: list[_Folder]


class _Reply(msgspec.Struct):
    result: _Listing


class CodexHooks(JsonHooks):
    events = EVENTS
    matcher = TOOLS.matcher
    asks_for_trust = True

    def __init__(self, cli: Program) -> None:
        super().__init__(cli.home / "hooks.json")
        self._cli = cli

    def _listed(self) -> list[_Hook] | None:
        """Ask Codex to list its hooks: only it can check the hash by which a hook is trusted."""
        client = {"clientInfo": {"name": "sca", "version": "1"}}
        requests = (
            {"id": 1, "method": "initialize", "params": client},
            {"id": _LIST_ID, "method": "hooks/list", "params": {"cwds": [str(self._cli.home)]}},
        )
        lines = "".join(f"{json.dumps(each)}\n" for each in requests)
        with suppress(ScaError):
            env = self._cli.environment()
            finished = self._cli.start(["app-server"], env, lines, open_until=_LIST_ID.encode())
            for reply in rows_in(finished.stdout.splitlines(), msgspec.json.Decoder(_Reply)):
                return [hook for folder in reply.result.data for hook in folder.hooks]
        return None

    def trust(self, program: Sequence[str]) -> Trust:
        listed = self._listed()
        if listed is None:
            return "unknown"
        own = [hook for hook in listed if hook.command == command_for(program)]
        if not own or not all(hook.enabled for hook in own):
            return "disabled"
        return "trusted" if all(hook.trust_status == "trusted" for hook in own) else "untrusted"

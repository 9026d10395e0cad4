"""Codex's hooks, which are listed in hooks.json and run only once the user has trusted them."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from hosts import process
from hosts.events import Head
from hosts.hooks import Trust
from hosts.reader import Line, decode_or_none
from hosts.tool_calls import PastCalls

_TIMEOUT_SECONDS = 20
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


class CodexHooks:
    asks_for_trust = True

    def __init__(self, home: Path, transcripts: Callable[[], Iterator[str]]) -> None:
        self._home = home
        self._transcripts = transcripts
        self.file = home / "hooks.json"

    def _listed(self) -> list[_Hook] | None:
        """The hooks as Codex sees them. Only Codex can tell whether a stored hash still fits."""
        program = shutil.which("codex")
        if program is None:
            return None
        client = {"clientInfo": {"name": "sca", "version": "1"}}
        requests = (
            {"id": 1, "method": "initialize", "params": client},
            {"id": _LIST_ID, "method": "hooks/list", "params": {"cwds": [str(self._home)]}},
        )
        try:
            finished = process.run(
                [os.path.abspath(program), "app-server"],  # noqa: PTH100
                timeout=_TIMEOUT_SECONDS,
                stdin="".join(f"{json.dumps(each)}\n" for each in requests).encode(),
                env={**os.environ, "CODEX_HOME": str(self._home)},
                cwd=self._home,
                open_until=_LIST_ID.encode(),
            )
        except OSError:
            return None
        decoder = msgspec.json.Decoder(_Reply)
        for line in finished.stdout.splitlines():
            if reply := decode_or_none(decoder, line):
                return [hook for folder in reply.result.data for hook in folder.hooks]
        return None

    def trust(self, command: str) -> Trust:
        listed = self._listed()
        if listed is None:
            return "unknown"
        own = [hook for hook in listed if hook.command == command]
        if not own or not all(hook.enabled for hook in own):
            return "disabled"
        return "trusted" if all(hook.trust_status == "trusted" for hook in own) else "untrusted"

    def transcripts(self) -> Iterator[str]:
        """A subagent's file lies among those of the sessions."""
        return self._transcripts()

    def past_calls(self, head: Head, lines: Iterable[Line]) -> PastCalls:
        from hosts.codex.past_calls import read_past_calls

        return read_past_calls(head, lines)

"""Claude Code's hooks, which are listed in its settings.json."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from hosts.events import Head
from hosts.hooks import Trust
from hosts.listing import list_files
from hosts.reader import Line, decode_or_none
from hosts.tool_calls import PastCalls

_SUBAGENT_DEPTH = 5
"""A subagent's file is in PROJECT/SESSION/subagents, or in a workflow's folder below that."""


class _Settings(msgspec.Struct, rename="camel"):
    disable_all_hooks: bool = False


class ClaudeHooks:
    asks_for_trust = False

    def __init__(self, home: Path) -> None:
        self._home = home
        self.file = home / "settings.json"

    def trust(self, command: str) -> Trust:
        settings = decode_or_none(msgspec.json.Decoder(_Settings), self.file.read_bytes())
        return "disabled" if settings and settings.disable_all_hooks else "trusted"

    def transcripts(self) -> Iterator[str]:
        return list_files(str(self._home.resolve() / "projects"), _SUBAGENT_DEPTH, (".jsonl",))

    def past_calls(self, head: Head, lines: Iterable[Line]) -> PastCalls:
        from hosts.claude.past_calls import read_past_calls

        return read_past_calls(head, lines)

"""What guards and local rules need of a host. Only Claude Code and Codex offer it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from hosts.events import Head
from hosts.reader import Line
from hosts.tool_calls import PastCalls

Trust = Literal["trusted", "untrusted", "disabled", "rejected", "unknown"]
"""Whether a host will run an installed hook."""


class Hooks(Protocol):
    file: Path
    """The user-level JSON file that lists the hooks."""
    asks_for_trust: bool
    """The host runs a hook only once the user has trusted that entry, at that place in the file."""

    def trust(self, command: str) -> Trust:
        """Whether the host will run its entries that have this command. No model is called."""

    def transcripts(self) -> Iterator[str]:
        """The path of every file that records calls: sessions, and their subagents."""

    def past_calls(self, head: Head, lines: Iterable[Line]) -> PastCalls:
        """The calls in a file that a hook would have been sent."""


@runtime_checkable
class HasHooks(Protocol):
    def hooks(self) -> Hooks: ...

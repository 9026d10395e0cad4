"""Where a host keeps its hooks, what they can do, and whether it will run them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from hosts.base.hook_events import Moment

Trust = Literal["trusted", "untrusted", "disabled", "rejected", "unknown"]
"""Whether a host will run an installed hook."""

Ability = Literal["call", "uses", "asked", "finish", "rules", "subagents", "offer", "answers"]
ABILITIES: dict[Ability, str] = {
    "call": "refuse or remind at a command or an edit",
    "uses": "see skills, subagents and MCP tools",
    "asked": "remind at a prompt",
    "finish": "continue a turn",
    "rules": "give rules that no file has",
    "subagents": "give those rules to subagents",
    "offer": "offer a lesson",
    "answers": "take `sca rule:` and `sca undo`",
}


class Hooks(ABC):
    """sca's entries in one file of a host's. The methods work on its text, and write nothing."""

    lacks: Collection[Ability] = ()
    caveat = ""
    """A limit that `lacks` cannot express, as a sentence for the user."""
    asks_for_trust = False
    """The host runs a hook only once the user has trusted that entry, at that place in the file."""

    def __init__(self, file: Path) -> None:
        self.file = file

    @abstractmethod
    def program_in(self, text: str) -> list[str] | None:
        """Return the command that sca's entries run, or None if there are none."""

    @abstractmethod
    def missing_in(self, text: str) -> set[Moment]:
        """Return the moments whose entry is absent or out of date."""

    @abstractmethod
    def installed(self, text: str, program: Sequence[str]) -> str:
        """Return the text with up-to-date entries that run this program."""

    @abstractmethod
    def uninstalled(self, text: str, keep: Collection[str]) -> str:
        """Return the text without sca's entries. `keep` is what `containers` gave before them."""

    def containers(self, text: str) -> set[str]:
        """Name the parts of a text that hold entries, and that an uninstall must leave."""
        return set()

    def moves_others(self, text: str) -> bool:
        """Whether removing sca's entries changes the place of another hook."""
        return False

    def trust(self, program: Sequence[str]) -> Trust:
        """Whether the host will run the entries of this program. No model is called."""
        return "trusted"

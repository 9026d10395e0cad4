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
    """Edits sca's entries in a host's hook file. Methods take the file's text and write nothing."""

    lacks: Collection[Ability] = ()
    caveat = ""
    """A limit that `lacks` cannot express, as a sentence for the user."""
    asks_for_trust = False
    """True if the host runs a hook only after the user trusts it. Moving an entry resets trust."""

    def __init__(self, file: Path) -> None:
        self.file = file

    @abstractmethod
    def program_in(self, text: str) -> list[str] | None:
        """Return the command that sca's entries run, or None if there are none."""

    @abstractmethod
    def missing_in(self, text: str) -> set[Moment]:
        """Return the hook moments (such as "call") whose entry is missing or out of date."""

    @abstractmethod
    def installed(self, text: str, program: Sequence[str]) -> str:
        """Return the text with up-to-date entries that run this program."""

    @abstractmethod
    def uninstalled(self, text: str, keep: Collection[str]) -> str:
        """Return the text without sca's entries. `keep` is `containers()` from before install."""

    def containers(self, text: str) -> set[str]:
        """Return the names of the text's existing sections, which an uninstall must keep."""
        return set()

    def moves_others(self, text: str) -> bool:
        """Whether removing sca's entries would shift another hook's position in the file."""
        return False

    def trust(self, program: Sequence[str]) -> Trust:
        """Whether the host will run the entries of this program. No model is called."""
        return "trusted"

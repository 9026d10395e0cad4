"""Where a host lists its hooks, and whether it will run them."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

Trust = Literal["trusted", "untrusted", "disabled", "rejected", "unknown"]
"""Whether a host will run an installed hook."""


class Hooks(ABC):
    file: Path
    """The user-level JSON file that lists the hooks."""
    asks_for_trust = False
    """The host runs a hook only once the user has trusted that entry, at that place in the file."""

    @abstractmethod
    def trust(self, command: str) -> Trust:
        """Whether the host will run its entries that have this command. No model is called."""

"""A host's homes: the folders that each hold one login, its settings and its sessions."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Self


@cache
def _prefixes(home: Path, history_folders: tuple[str, ...]) -> tuple[str, ...]:
    """How the paths of a home's transcripts start. A history folder may itself be a symlink."""
    folders = [home.resolve() / name for name in history_folders]
    return tuple(f"{path}{os.sep}" for each in folders for path in (each, each.resolve()))


class HostWithHomes:
    """The base class of a host whose folder can be moved by a variable.

    The instance in the registry stands for the home that sca's own environment selects. `at` gives
    the same host in another home.
    """

    home_variable: str
    variable_names_parent = False
    """The variable names the folder above the home, which keeps its usual name."""
    place_variables: tuple[str, ...] = ()
    """Other variables that move its history or settings. A scheduled job gets them too."""
    usual_home: str
    """The home when the variable is not set, relative to the user's home folder."""
    history_folders: Mapping[str, tuple[int, ...]]
    """Each folder of a home that holds transcripts, and how many folders deeper they may lie."""
    home_marks: tuple[str, ...] = ()
    """Files that tell a home from a folder that only has copies of transcripts."""

    def __init__(self, home: Path | None = None) -> None:
        self._home = home

    def home(self) -> Path:
        if self._home:
            return self._home
        moved = os.environ.get(self.home_variable)
        below = Path(self.usual_home).name if self.variable_names_parent else ""
        return (Path(moved, below) if moved else self._usual()).absolute()

    def at(self, home: Path) -> Self:
        own = type(self)()
        return own if home.resolve() == own.home().resolve() else type(self)(home.absolute())

    def is_usual(self) -> bool:
        return self.home().resolve() == self._usual().resolve()

    def at_usual(self) -> Self:
        return self.at(self._usual())

    def home_variables(self) -> dict[str, str]:
        """The variables that send the CLI to this home, if sca's own do not. Empty means unset."""
        if self._home is None:
            return {}
        folder = self._home.parent if self.variable_names_parent else self._home
        # Claude Code looks for another keychain entry once the variable is set, even to ~/.claude.
        return {self.home_variable: "" if self.is_usual() else str(folder)}

    def holds(self, locator: str) -> bool:
        """Whether a transcript lies in this home's history."""
        return locator.startswith(_prefixes(self.home(), tuple(self.history_folders)))

    def around(self, locator: str) -> Self | None:
        """The host in the home that a transcript's place suggests, if it suggests one."""
        for depth, folder in enumerate(Path(locator).parents):
            if depth in self.history_folders.get(folder.name, ()):
                return self.at(folder.parent)
        return None

    def looks_like_a_home(self) -> bool:
        home = self.home()
        named = home.name.startswith(Path(self.usual_home).name)
        marked = any((home / mark).exists() for mark in self.home_marks)
        # The user's home folder has a .claude.json, and often a folder named `projects`.
        return named or (marked and home.resolve() != Path.home().resolve())

    def _usual(self) -> Path:
        return Path.home() / self.usual_home

"""The base class of every host. A host overrides only what differs from these defaults."""

import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Self

from hosts.base.agent import Tuning
from hosts.base.cli import Cli
from hosts.base.events import UUID, Head, ReadOptions, Transcript
from hosts.base.files import Stamp, file_stamp, list_files
from hosts.base.hooks import Hooks
from hosts.base.instructions import Instructions

_UUID = re.compile(UUID)
_LIVE_NS = 24 * 3600 * 10**9


@cache
def _prefixes(home: Path, history_folders: tuple[str, ...]) -> tuple[str, ...]:
    """Return the path prefixes of a home's history folders, with and without symlinks resolved."""
    folders = [home.resolve() / name for name in history_folders]
    return tuple(f"{path}{os.sep}" for each in folders for path in (each, each.resolve()))


class Host(ABC):
    """A coding agent in one home: the folder that holds a login, its settings and its sessions.

    A session is named by a locator: a file's path, followed by `#` and an id where one file holds
    many. Records store locators, so their form must never change.
    """

    name: str
    title: str
    usual_home: str
    """The home's path from the user's home folder, unless `home_variable` moves it."""
    history_folders: Mapping[str, tuple[int, ...]]
    """Each folder of a home that holds transcripts, and how many folders deeper they may lie."""
    suffixes: tuple[str, ...] = (".jsonl",)
    home_variable = ""
    variable_names_parent = False
    """True if `home_variable` names the home's parent: `X=/a` means `/a/.gemini`, not `/a`."""
    place_variables: tuple[str, ...] = ()
    """Other variables that move its history or settings. A scheduled job gets them too."""
    home_marks: tuple[str, ...] = ()
    """Files that distinguish a real home from a folder with only copies of transcripts."""
    session_variable = ""
    """The variable that holds the session's id inside a tool call."""
    head_lines = 0
    """The most lines `head` reads. To identify a file, hosts that read fewer are tried first."""

    def __init__(self, home: Path | None = None) -> None:
        self._home = home

    @abstractmethod
    def head(self, locator: Path) -> Head | None:
        """Identify a session, reading as little as possible. None if it is another host's."""

    @abstractmethod
    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        """Read a session into events. Raise `transcript_busy` for a transient failure."""

    def transcripts(self) -> Iterable[str]:
        """The locator of every session. Plain strings, since there may be tens of thousands."""
        for name, depths in self.history_folders.items():
            yield from list_files(str(self.home().resolve() / name), max(depths), self.suffixes)

    def subagent_transcripts(self) -> Iterable[str]:
        """The locators of subagents' sessions that `transcripts` leaves out."""
        return ()

    def live_transcripts(self, workspace: Path) -> list[Path]:
        """The locators of the sessions that may now be running in `workspace`."""
        stamps, since = self.stamps(self.transcripts()), time.time_ns() - _LIVE_NS
        return [Path(locator) for locator, _, changed in stamps if changed > since]

    def stamps(self, locators: Iterable[str]) -> Iterable[Stamp]:
        """Return the size and time of each session that still exists. Keep this quick."""
        return filter(None, map(file_stamp, locators))

    def labels(self, locator: str) -> Iterable[str]:
        """Return the possible session ids (see `label`) in a locator's name, without opening it."""
        name = locator.rpartition(os.sep)[2]
        return _UUID.findall(name) or [name.partition(".")[0]]

    def label(self, session_id: str) -> str:
        """Return the part of a session id that appears in its locator. By default, all of it."""
        return session_id

    def locators_in(self, path: Path) -> list[str]:
        """Return the locators of the sessions in a file. A database may have many."""
        return [str(path)]

    def unread_history(self) -> Iterable[tuple[Path, str]]:
        """Each folder of sessions that `transcripts` leaves out, and a notice for the user."""
        return ()

    def retention_days(self) -> int | None:
        """How long the host keeps a transcript. None is for ever."""
        return None

    def cli(self, tuning: Tuning) -> Cli | None:
        """Return the host's CLI, or None if it has none that can run with its tools disabled."""
        return None

    def instructions(self) -> Instructions | None:
        return None

    def hooks(self) -> Hooks | None:
        return None

    def skill_folders(self) -> list[Path]:
        """Return every folder from which the host loads user skills, the preferred one first."""
        return [Path.home() / ".agents" / "skills", self.home() / "skills"]

    def home(self) -> Path:
        if self._home:
            return self._home
        moved = os.environ.get(self.home_variable)
        below = Path(self.usual_home).name if self.variable_names_parent else ""
        return (Path(moved, below) if moved else Path.home() / self.usual_home).absolute()

    def at(self, home: Path) -> Self:
        """Return an instance of this host that uses `home` as its home folder."""
        own = type(self)()
        return own if home.resolve() == own.home().resolve() else type(self)(home.absolute())

    def is_usual(self) -> bool:
        return self.home().resolve() == (Path.home() / self.usual_home).resolve()

    def home_variables(self) -> dict[str, str]:
        """Return the variables that point the CLI at this home. A value of "" unsets one.

        The result is empty if sca's own environment already selects this home.
        """
        if self._home is None:
            return {}
        folder = self._home.parent if self.variable_names_parent else self._home
        # Unset it for the usual home: if it is set at all, Claude Code uses another keychain entry.
        return {self.home_variable: "" if self.is_usual() else str(folder)}

    def holds(self, locator: str) -> bool:
        """Whether a transcript lies in this home's history."""
        return locator.startswith(_prefixes(self.home(), tuple(self.history_folders)))

    def around(self, locator: str) -> Self | None:
        """Return this host with the home that contains `locator`, judging by folder names."""
        for depth, folder in enumerate(Path(locator).parents):
            if depth in self.history_folders.get(folder.name, ()):
                return self.at(folder.parent)
        return None

    def looks_like_a_home(self) -> bool:
        home = self.home()
        named = home.name.startswith(Path(self.usual_home).name)
        marked = any((home / mark).exists() for mark in self.home_marks)
        # Exclude `~`: it has a .claude.json and often a `projects` folder, but is no host's home.
        return named or (marked and home.resolve() != Path.home().resolve())

"""What sca needs to know about a host. Each sub-package provides one `Host`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hosts.agent import HostCli, Tuning
from hosts.events import Head, Transcript
from hosts.reader import Line


@dataclass(frozen=True)
class Instructions:
    """Where a host looks for standing instructions, in one project or for the user."""

    loaded: Path
    """The file that should hold the rules."""
    importer: Path | None = None
    """A file that imports `loaded`, and so must not repeat its rules."""
    others: tuple[Path, ...] = ()
    """Files that the host loads in other set-ups. One may hold rules from an earlier day."""
    bytes_left: int | None = None
    """The size at which the host stops reading `loaded`."""


class Host(Protocol):
    name: str
    title: str
    home_variable: str
    session_variable: str
    """Holds the session's id inside a tool call."""
    head_lines: int
    """How many lines it takes to rule out that a file is this host's."""

    def home(self) -> Path:
        """The host's own folder."""

    def transcripts(self) -> Iterator[str]:
        """The path of every session file. Plain strings: there may be tens of thousands."""

    def live_transcripts(self, workspace: Path) -> list[Path]:
        """The files that a session now running in `workspace` may be writing."""

    def retention_days(self) -> int | None:
        """How long the host keeps a transcript. None is for ever."""

    def head(self, path: Path) -> Head | None:
        """Read a file's first rows. None if it is not a session of this host."""

    def read(
        self, head: Head, lines: Iterable[Line], message_chars: int, call_chars: int
    ) -> Transcript:
        """Read rows into events, cutting messages and calls that are longer than given."""

    def cli(self, tuning: Tuning) -> HostCli:
        """The host's command-line program."""

    def instructions(self, checkout: Path | None, shared: bool) -> Instructions:
        """The one best file for a checkout's rules, or with None for the user's.

        `shared` says that another host is in use too. sca asks this only of a host that has no
        `instruction_files()`, which is the full model: see `hosts.instructions.InstructionFiles`.
        """

    def skill_folder(self) -> Path:
        """Where the user's skills go."""

"""What sca needs to know about a host: `BasicHost`, a way to read, and any of the optional parts.

A host has a part if it has that part's members. Callers ask with `isinstance`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from hosts.agent import HostCli, Tuning
from hosts.source import LineFormat, Source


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


@runtime_checkable
class BasicHost(Protocol):
    """What every host has. To be read, it is also a `LineFormat` or a `HasSource`."""

    name: str
    title: str
    home_variable: str
    """The environment variable that moves its folder. Empty if there is none."""

    def home(self) -> Path:
        """The host's own folder."""

    def transcripts(self) -> Iterable[str]:
        """The locator of every session. Plain strings: there may be tens of thousands."""


@runtime_checkable
class HasSource(Protocol):
    def source(self) -> Source:
        """How its sessions are kept, if not as JSONL files named by their ids."""


@runtime_checkable
class HasCli(Protocol):
    def cli(self, tuning: Tuning) -> HostCli:
        """The host's command-line program. Offer it only if it can be locked down."""


@runtime_checkable
class HasInstructions(Protocol):
    def instructions(self, checkout: Path | None, shared: bool) -> Instructions:
        """The one best file for a checkout's rules, or with None for the user's.

        `shared` says that another host is in use too. sca asks this only of a host that has no
        `instruction_files()`, which is the full model: see `hosts.instructions.InstructionFiles`.
        """


@runtime_checkable
class HasSkills(Protocol):
    def skill_folder(self) -> Path:
        """Where the user's skills go."""


@runtime_checkable
class HasMoreSkillFolders(Protocol):
    def skill_folders(self) -> Sequence[Path]:
        """Every folder from which it loads the user's skills. One copy may then serve two hosts."""


@runtime_checkable
class HasLiveSessions(Protocol):
    """Lets `sca discover` find the session that runs it."""

    session_variable: str
    """Holds the session's id inside a tool call. Empty if there is none."""

    def live_transcripts(self, workspace: Path) -> list[Path]:
        """The locators of the sessions that may now be running in `workspace`."""


@runtime_checkable
class HasRetention(Protocol):
    def retention_days(self) -> int | None:
        """How long the host keeps a transcript. None is for ever."""


@runtime_checkable
class HasUnreadHistory(Protocol):
    def unread_history(self) -> Iterable[tuple[Path, str]]:
        """Each folder of sessions that `transcripts()` leaves out, and a notice for the user.

        A folder that the user has listed in `homes` is not reported, and equal notices show once.
        """


class Host(
    BasicHost,
    LineFormat,
    HasCli,
    HasInstructions,
    HasSkills,
    HasLiveSessions,
    HasRetention,
    Protocol,
):
    """A host with JSONL transcripts and all the usual parts, such as Claude Code or Codex."""

    head_lines: int
    """How many lines it takes to rule out that a file is this host's."""

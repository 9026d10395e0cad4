"""Gemini CLI's `Host` class: finds its sessions, and provides its reader, CLI and hooks."""

from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from types import MappingProxyType

from hosts.base.agent import Tuning
from hosts.base.errors import transcript_busy
from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import list_files
from hosts.base.host import Host
from hosts.gemini.chats import open_session, read_head
from hosts.gemini.cli import GeminiCli
from hosts.gemini.hooks import GeminiHooks
from hosts.gemini.instructions import GeminiInstructions
from hosts.gemini.project import project_folders
from hosts.gemini.reader import GeminiReader
from hosts.gemini.settings import read_settings

_SANDBOXED = ".cache/.gemini"
_ID_CHARS = 8


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    home_variable = "GEMINI_CLI_HOME"
    variable_names_parent = True
    usual_home = ".gemini"
    history_folders = MappingProxyType({"tmp": (2,)})
    home_marks = ("oauth_creds.json", "installation_id")

    def head(self, locator: Path) -> Head | None:
        return read_head(locator)

    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        if (opened := open_session(locator, options.observe)) is None:
            raise transcript_busy(f"{locator} was rewritten while it was read.")
        return GeminiReader(head, options).read(opened[1])

    def labels(self, locator: str) -> list[str]:
        return [Path(locator).stem[-_ID_CHARS:]]

    def label(self, session_id: str) -> str:
        return session_id[:_ID_CHARS]

    def subagent_transcripts(self) -> Iterable[str]:
        return (str(path) for store in self._stores() for path in store.glob("tmp/*/chats/*/*"))

    def _sessions_in(self, chats: Path) -> Iterator[str]:
        """List the sessions in a `chats` folder, without the subagents' in its sub-folders."""
        return list_files(str(chats), 0, (".jsonl", ".json"))

    def _stores(self) -> list[Path]:
        """The home, and the folder that the CLI uses in its place under the macOS sandbox."""
        return [path.resolve() for path in (self.home(), self.home().parent / _SANDBOXED)]

    def transcripts(self) -> Iterator[str]:
        for store in self._stores():
            for chats in store.glob("tmp/*/chats"):
                yield from self._sessions_in(chats)

    def holds(self, locator: str) -> bool:
        return super().holds(locator) or locator.startswith(f"{self._stores()[1]}/tmp/")

    def live_transcripts(self, workspace: Path) -> list[Path]:
        # The command may run in a folder below the one that the session started in.
        places = product(self._stores(), (workspace, *workspace.parents))
        folders = (folder for place in places for folder in project_folders(*place))
        return [Path(path) for folder in folders for path in self._sessions_in(folder / "chats")]

    def around(self, locator: str) -> "Gemini | None":
        # The history folder is named `tmp`, which many unrelated paths contain, so require `chats`.
        return super().around(locator) if Path(locator).parent.name == "chats" else None

    def retention_days(self) -> int | None:
        hours = read_settings(self.home()).retention_hours()
        return None if hours is None else hours // 24

    def cli(self, tuning: Tuning) -> GeminiCli:
        return GeminiCli(self.home(), tuning, self.home_variables())

    def hooks(self) -> GeminiHooks:
        return GeminiHooks(self.home() / "settings.json")

    def instructions(self) -> GeminiInstructions:
        return GeminiInstructions(self.home())

    def skill_folders(self) -> list[Path]:
        return [self.home().parent / ".agents" / "skills", self.home() / "skills"]

"""Gemini CLI."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from types import MappingProxyType

from hosts.agent import Tuning
from hosts.gemini.chats import Chats
from hosts.gemini.cli import GeminiCli
from hosts.gemini.instructions import GeminiInstructions
from hosts.gemini.project import project_folders
from hosts.gemini.settings import read_settings
from hosts.homes import HostWithHomes
from hosts.listing import list_files

_SANDBOXED = ".cache/.gemini"


class Gemini(HostWithHomes):
    name = "gemini"
    title = "Gemini CLI"
    home_variable = "GEMINI_CLI_HOME"
    variable_names_parent = True
    usual_home = ".gemini"
    history_folders = MappingProxyType({"tmp": (2,)})
    home_marks = ("oauth_creds.json", "installation_id")
    session_variable = ""

    def _sessions_in(self, chats: Path) -> Iterator[str]:
        """The folders below hold subagents' sessions."""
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
        # Many a file that is no part of a home lies three folders below one named `tmp`.
        return super().around(locator) if Path(locator).parent.name == "chats" else None

    def source(self) -> Chats:
        return Chats()

    def retention_days(self) -> int | None:
        hours = read_settings(self.home()).retention_hours()
        return None if hours is None else hours // 24

    def cli(self, tuning: Tuning) -> GeminiCli:
        return GeminiCli(self.home(), tuning, self.home_variables())

    def instruction_files(self) -> GeminiInstructions:
        return GeminiInstructions(self.home())

    def skill_folder(self) -> Path:
        return self.home().parent / ".agents" / "skills"

    def skill_folders(self) -> list[Path]:
        return [self.skill_folder(), self.home() / "skills"]

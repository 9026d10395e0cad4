"""OpenCode."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Self

from hosts.agent import Tuning
from hosts.errors import ScaError
from hosts.homes import HostWithHomes
from hosts.listing import list_files
from hosts.opencode.cli import OpenCodeCli
from hosts.opencode.instructions import OpenCodeInstructions
from hosts.opencode.settings import config_folder, reads_claudes
from hosts.opencode.source import DATABASE, OpenCodeSource

_LIVE_SECONDS = 24 * 3600


class OpenCode(HostWithHomes):
    name = "opencode"
    title = "OpenCode"
    home_variable = "XDG_DATA_HOME"
    variable_names_parent = True
    place_variables = ("OPENCODE_DB", "XDG_CONFIG_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR")
    usual_home = ".local/share/opencode"
    history_folders = MappingProxyType({"storage": (2,)})
    session_variable = ""

    def _database(self) -> Path:
        """The one that the program uses. A relative OPENCODE_DB is a name in the home."""
        moved = None if self._home else os.environ.get("OPENCODE_DB")
        return self.home().resolve() / (moved or "opencode.db")

    def _databases(self) -> list[str]:
        """A build from another channel keeps opencode-CHANNEL.db."""
        found = {self._database(), *self.home().resolve().glob("opencode*.db")}
        return sorted(str(path) for path in found if path.is_file())

    def transcripts(self) -> Iterator[str]:
        for path in self._databases():
            yield from DATABASE.locators(path, "parent_id IS NULL")

    def source(self) -> OpenCodeSource:
        return OpenCodeSource()

    def holds(self, locator: str) -> bool:
        path = Path(locator.rpartition("#")[0])
        in_home = path.parent == self.home().resolve() or path == self._database()
        return in_home or super().holds(locator)

    def around(self, locator: str) -> Self | None:
        folder = Path(locator).parent
        return self.at(folder) if "#" in Path(locator).name else super().around(locator)

    def home_variables(self) -> dict[str, str]:
        variables = super().home_variables()
        if not variables:
            return {}
        # OpenCode keeps its settings apart. They go with a home that lies in its usual place.
        config = self.home().parent.parent.parent / ".config"
        if self.home().match(self.usual_home) and (config / self.name).is_dir():
            variables["XDG_CONFIG_HOME"] = str(config)
        return variables | {"OPENCODE_DB": ""}

    def live_transcripts(self, workspace: Path) -> list[Path]:
        since = time.time_ns() - _LIVE_SECONDS * 10**9
        stamps = DATABASE.stamps(self.transcripts())
        return [Path(locator) for locator, _, changed in stamps if changed > since]

    def retention_days(self) -> int | None:
        return None

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        tree = self.home() / "storage" / "session"
        old = {Path(name).stem for name in list_files(str(tree), 1, (".json",))}
        # The check of the host's history reports a database that cannot be opened.
        with suppress(ScaError):
            for path in self._databases():
                old -= {locator.rpartition("#")[2] for locator in DATABASE.locators(path)}
        if old:
            notice = f"{tree} has sessions in OpenCode's old file layout, which are not read."
            yield tree, f"{notice} To analyse one, run `sca register --transcript FILE`."

    def cli(self, tuning: Tuning) -> OpenCodeCli:
        return OpenCodeCli(self.home(), tuning, self.home_variables(), self._database())

    def instruction_files(self) -> OpenCodeInstructions:
        return OpenCodeInstructions()

    def skill_folder(self) -> Path:
        return Path.home() / ".agents" / "skills"

    def skill_folders(self) -> list[Path]:
        claudes = [Path.home() / ".claude" / "skills"] if reads_claudes("SKILLS") else []
        return [self.skill_folder(), config_folder(os.environ) / "skills", *claudes]

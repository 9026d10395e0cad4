"""OpenCode's `Host` class: finds its sessions, and provides its reader, CLI and hooks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Self

from hosts.base.agent import Tuning
from hosts.base.errors import ScaError
from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import Stamp, list_files
from hosts.base.host import Host
from hosts.opencode import database, documents
from hosts.opencode.cli import OpenCodeCli
from hosts.opencode.database import is_in_database
from hosts.opencode.hooks import OpenCodeHooks
from hosts.opencode.instructions import OpenCodeInstructions
from hosts.opencode.reader import OpenCodeReader
from hosts.opencode.settings import config_folder, reads_claudes
from hosts.reading.database import is_database


class OpenCode(Host):
    """Its sessions are rows of a database. An export or an old session is a JSON file."""

    name = "opencode"
    title = "OpenCode"
    home_variable = "XDG_DATA_HOME"
    variable_names_parent = True
    place_variables = ("OPENCODE_DB", "XDG_CONFIG_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR")
    usual_home = ".local/share/opencode"
    history_folders = MappingProxyType({"storage": (2,)})

    def head(self, locator: Path) -> Head | None:
        return (database.head_at if is_in_database(str(locator)) else documents.head_in)(locator)

    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        if is_in_database(str(locator)):
            return database.read_at(locator, head, options)
        return OpenCodeReader(head, options).read_messages(documents.load(locator)[1])

    def transcripts(self) -> Iterator[str]:
        for path in self._databases():
            yield from database.locators(path, "parent_id IS NULL")

    def subagent_transcripts(self) -> Iterator[str]:
        for path in self._databases():
            yield from database.locators(path, "parent_id IS NOT NULL")

    def stamps(self, locators: Iterable[str]) -> Iterator[Stamp]:
        locators = list(locators)
        yield from database.stamps(filter(is_in_database, locators))
        yield from super().stamps(each for each in locators if not is_in_database(each))

    def labels(self, locator: str) -> Iterable[str]:
        return [locator.rpartition("#")[2]] if is_in_database(locator) else super().labels(locator)

    def locators_in(self, path: Path) -> list[str]:
        return (is_database(path) and database.locators(str(path))) or [str(path)]

    def _database(self) -> Path:
        """Return the database that OpenCode uses. A relative OPENCODE_DB lies in the home."""
        moved = None if self._home else os.environ.get("OPENCODE_DB")
        return self.home().resolve() / (moved or "opencode.db")

    def _databases(self) -> list[str]:
        """List the databases. A build from another release channel has opencode-CHANNEL.db."""
        found = {self._database(), *self.home().resolve().glob("opencode*.db")}
        return sorted(str(path) for path in found if path.is_file())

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
        # Settings are outside the home. For X/.local/share/opencode, use X/.config if it has them.
        config = self.home().parent.parent.parent / ".config"
        if self.home().match(self.usual_home) and (config / self.name).is_dir():
            variables["XDG_CONFIG_HOME"] = str(config)
        return variables | {"OPENCODE_DB": ""}

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        tree = self.home() / "storage" / "session"
        old = {Path(name).stem for name in list_files(str(tree), 1, (".json",))}
        # Ignore a database that cannot be opened: the check of the host's history reports that.
        with suppress(ScaError):
            for path in self._databases():
                old -= {locator.rpartition("#")[2] for locator in database.locators(path)}
        if old:
            notice = f"{tree} has sessions in OpenCode's old file layout, which are not read."
            yield tree, f"{notice} To analyse one, run `sca register --transcript FILE`."

    def cli(self, tuning: Tuning) -> OpenCodeCli:
        return OpenCodeCli(self.home(), tuning, self.home_variables(), self._database())

    def hooks(self) -> OpenCodeHooks:
        return OpenCodeHooks(
            config_folder(os.environ | self.home_variables()) / "plugins" / "sca.js"
        )

    def instructions(self) -> OpenCodeInstructions:
        return OpenCodeInstructions()

    def skill_folders(self) -> list[Path]:
        folders = [Path.home() / ".agents", config_folder(os.environ)]
        folders += [Path.home() / ".claude"] * reads_claudes("SKILLS")
        return [folder / "skills" for folder in folders]

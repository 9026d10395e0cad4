"""A made-up host, with the least that docs/architecture.md asks of a host's author.

`python -m tests.support.other_hosts ARGUMENTS` is sca with its line added to the registry.
"""

import json
from pathlib import Path
from types import MappingProxyType

from hosts import registry
from hosts.base.events import Event, Head, Transcript
from hosts.base.host import Host
from hosts.reading.database import is_database, opened


def select(path, query, *values):
    with opened(str(path)) as database:
        return database.execute(query, values).fetchall()


class Vault(Host):
    """It keeps all its sessions in one database, and has no CLI or instruction file."""

    name, title, usual_home = "vault", "Vault", ".vault"
    history_folders = MappingProxyType({})

    def transcripts(self):
        return [each for path in self.home().glob("*.db") for each in self.locators_in(path)]

    def locators_in(self, path):
        if path.suffix != ".db" or not is_database(path):
            return [str(path)]
        return [f"{path}#{name}" for (name,) in select(path, "SELECT id FROM chat")]

    def labels(self, locator):
        return [locator.rpartition("#")[2]]

    def _column(self, locator, column):
        path, _, name = str(locator).rpartition("#")
        query = f"SELECT {column} FROM chat WHERE id = ?"
        return [row[0] for row in select(path, query, name)] if Path(path).is_file() else []

    def stamps(self, locators):
        return [(e, 0, ms * 10**6) for e in locators for ms in self._column(e, "updated")]

    def head(self, locator):
        [name], folders = self.labels(str(locator)), self._column(locator, "folder")
        return Head("vault", name, folders[0], "interactive") if folders else None

    def read(self, locator, head, options):
        kinds, turns = ("user_text", "assistant_text"), json.loads(*self._column(locator, "turns"))
        events = [Event(kinds[n % 2], n + 1, text) for n, text in enumerate(turns)]
        return Transcript(head, events, len(events), 0, True)


if __name__ == "__main__":
    from sca_main import main

    registry.CLASSES["vault"] = "__main__:Vault"
    main()

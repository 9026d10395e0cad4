"""Which instruction files Gemini CLI loads, by its settings."""

from dataclasses import replace
from pathlib import Path

from hosts.base.instructions import Files, Instructions, Loaded, from_the_top
from hosts.gemini.settings import is_trusted, settings_or_defaults
from hosts.reading.imports import with_imports

_DEFAULT = "GEMINI.md"
_NOT_TRUSTED = "it does not trust this folder. Start it there, and trust the folder."


class GeminiInstructions(Instructions):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._users_names = settings_or_defaults(home).instruction_names
        self.names = {*self._users_names, _DEFAULT, ".gemini"}

    def _names_in(self, folder: Path | None) -> list[str]:
        """List the names of instruction files, with those in the folder's `context.fileName`."""
        own = settings_or_defaults(folder / ".gemini").instruction_names if folder else []
        return list(dict.fromkeys([*(own or self._users_names), _DEFAULT]))

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        found: dict[Path, Loaded] = {}
        names = self._names_in(folder)
        distrust = "" if folder is None or is_trusted(self._home, folder) else _NOT_TRUSTED
        for place in (self._home, *(from_the_top(folder) if folder else ())):
            within = files.real(from_the_top(place)[0])
            for name in names:
                for each in with_imports(place / name, within, files):
                    skipped = "" if place == self._home else distrust
                    found.setdefault(each.path, replace(each, skipped_because=skipped))
        return list(found.values())

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        return [(checkout or self._home) / name for name in self._names_in(checkout)]

"""Which instruction files Gemini CLI loads, by its settings."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from hosts.gemini.settings import settings_or_defaults
from hosts.instructions import Files, Loaded, from_the_top

_DEFAULT = "GEMINI.md"
_IMPORT_DEPTH = 5
_CODE_OR_IMPORT = re.compile(r"(`+).*?\1|(?<![^ \t\r\n])@([A-Za-z./][^ \t\r\n\0]*)", re.DOTALL)


def _with_imports(
    path: Path, within: Path, files: Files, via: tuple[Path, ...] = ()
) -> Iterator[Loaded]:
    """A file, and each `@path` in it that stays inside `within`."""
    real, text = files.real(path), files.text(path)
    if real in via or not (text and text.strip()):
        return
    yield Loaded(real, text, importer=next(iter(via), None))
    for found in _CODE_OR_IMPORT.finditer(text) if len(via) < _IMPORT_DEPTH else ():
        if found[2] and within in files.real(target := path.parent / found[2]).parents:
            yield from _with_imports(target, within, files, (real, *via))


class GeminiInstructions:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._users_names = settings_or_defaults(home).instruction_names

    @property
    def names(self) -> Collection[str]:
        return {*self._users_names, _DEFAULT, ".gemini"}

    def _names_in(self, folder: Path | None) -> list[str]:
        """`context.fileName` adds names. Only the starting folder's settings can set it."""
        own = settings_or_defaults(folder / ".gemini").instruction_names if folder else []
        return list(dict.fromkeys([*(own or self._users_names), _DEFAULT]))

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        found: dict[Path, Loaded] = {}
        names = self._names_in(folder)
        for place in (self._home, *(from_the_top(folder) if folder else ())):
            within = files.real(from_the_top(place)[0])
            for name in names:
                for each in _with_imports(place / name, within, files):
                    found.setdefault(each.path, each)
        return list(found.values())

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        return [(checkout or self._home) / name for name in self._names_in(checkout)]

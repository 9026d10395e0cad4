"""Follows the `@path` imports of an instruction file, as Gemini CLI and Copilot CLI do."""

import re
from collections.abc import Iterator
from pathlib import Path

from hosts.base.instructions import Files, Loaded

_IMPORT_DEPTH = 5
_CODE_OR_IMPORT = re.compile(r"(`+).*?\1|(?<![^ \t\r\n])@([A-Za-z./][^ \t\r\n\0]*)", re.DOTALL)


def with_imports(
    path: Path, within: Path, files: Files, via: tuple[Path, ...] = ()
) -> Iterator[Loaded]:
    """Yield a file and, recursively, the files that it imports with `@path` inside `within`."""
    real, text = files.real(path), files.text(path)
    if real in via or not (text and text.strip()):
        return
    yield Loaded(real, text)
    for found in _CODE_OR_IMPORT.finditer(text) if len(via) < _IMPORT_DEPTH else ():
        if found[2] and within in files.real(target := path.parent / found[2]).parents:
            yield from with_imports(target, within, files, (real, *via))

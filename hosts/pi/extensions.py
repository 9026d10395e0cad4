"""Finds the extensions that may give a provider another address. sca never runs one to find out."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from hosts.reading.settings import read_json

_SOURCES = (".ts", ".js", ".mjs", ".cjs", ".mts")
_REGISTERS = re.compile(rb"""registerProvider\b(?:\(\s*["'`]([\w.-]+)["'`]\s*,)?""")
_ANY_PROVIDER = ""


class _Manifest(msgspec.Struct):
    dependencies: dict[str, str] = {}


class _Package(msgspec.Struct):
    source: str = ""


class _Listed(msgspec.Struct):
    extensions: list[str] = []
    packages: list[str | _Package] = []


def _places(config: Path) -> Iterator[Path]:
    """The files and folders from which pi loads extensions, for one settings folder."""
    yield from (config / "extensions", config / "git")
    for package in read_json(config / "npm" / "package.json", _Manifest).dependencies:
        yield config / "npm" / "node_modules" / package
    listed = read_json(config / "settings.json", _Listed)
    for entry in (*listed.extensions, *listed.packages):
        name = entry if isinstance(entry, str) else entry.source
        if name and not name.startswith(("!", "-")):
            path = config / os.path.expanduser(name.removeprefix("+"))  # noqa: PTH111
            yield next(each for each in (path, *path.parents) if "*" not in str(each))


def sources_in(config: Path) -> Iterator[Path]:
    """The source files of the extensions that one settings folder installs."""
    for place in _places(config):
        if place.is_file():
            yield place
        for folder, below, names in os.walk(place, followlinks=True):
            below[:] = set(below) - {"node_modules", ".git"}
            yield from (Path(folder, name) for name in names if name.endswith(_SOURCES))


@cache
def _registered_in(config: Path) -> dict[str, Path]:
    """Map each registered provider to its source file. The key is "" for a computed name."""
    found: dict[str, Path] = {}
    for path in sources_in(config):
        with suppress(OSError, ScaError):
            found |= {name.decode(): path for name in _REGISTERS.findall(read_small_file(path))}
    return found


def extension_for(provider: str, configs: list[Path]) -> tuple[Path, bool] | None:
    """Return (an extension that may register `provider`, whether that is certain), or None."""
    for name in (provider, _ANY_PROVIDER):
        for config in configs:
            if path := _registered_in(config).get(name):
                return path, name == provider
    return None

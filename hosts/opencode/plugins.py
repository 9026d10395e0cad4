"""Finds the plugins that may give a provider another address. sca never runs one to find out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from hosts.hooks.plugin_hooks import HEADER
from hosts.opencode.settings import Settings

_MAY_MOVE_A_ROUTE = re.compile(
    rb"""\b(?:auth|config|providers?|catalog|aisdk|baseURL|chat\.(?:params|headers))\b|"""
    rb"""\bfetch *=|(?:from|import\(?|require\() *["'](?!node:|@opencode(?:-ai)?/)"""
)
"""Matches plugin hooks that can change a request, and imports of code that sca cannot check."""


def _is_harmless(path: Path) -> bool:
    with suppress(OSError, ScaError):
        # Skip the header of sca's own plugin: its paths could match the pattern by chance.
        text = re.sub(rb"\A%s.*" % re.escape(HEADER.encode()), b"", read_small_file(path))
        return not _MAY_MOVE_A_ROUTE.search(text)
    return False


def doubtful_plugins(settings: Settings, folders: Iterable[Path]) -> Iterator[str]:
    """List the plugins that might change a provider's address: listed ones, and suspect files."""
    for entry in (*settings.plugin, *settings.plugins):
        name = entry[0] if isinstance(entry, list) and entry else entry
        name = str(name.get("package") if isinstance(name, dict) else name)
        if not _is_harmless(Path(name.removeprefix("file://"))):
            # Drop the version, so that updating a plugin does not ask the user again.
            yield re.sub(r"(?<=\w)@[^/]*$", "", name)
    for folder in folders:
        paths = sorted([*folder.glob("plugin/*"), *folder.glob("plugins/*")])
        yield from (str(path) for path in paths if not _is_harmless(path))

"""The desktop app's Cowork sessions. Each has a home of its own, under the app's own login."""

from collections.abc import Iterator
from pathlib import Path

from hosts.listing import list_files

_APP_FOLDERS = ("Library/Application Support/Claude", ".config/Claude")
_HOMES = "local-agent-mode-sessions/*/*/local_*/.claude"


def cowork_homes() -> Iterator[tuple[Path, str]]:
    """Each such home that holds a session, and how to have them all read."""
    for app in _APP_FOLDERS:
        notice = (
            f"The Claude desktop app's Cowork sessions are not read. Under [claude] in "
            f'config.toml, add "~/{app}/{_HOMES}" to `homes`, and name an `agent` for them.'
        )
        for home in (Path.home() / app).glob(_HOMES):
            if any(list_files(str(home / "projects"), 1, (".jsonl",))):
                yield home, notice

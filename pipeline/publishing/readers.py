"""Lists the readers of instruction files. A reader is a host plus a folder that it may start in."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hosts.base.host import Host
from hosts.base.instructions import Files, Instructions, Loaded
from pipeline.publishing.selection import ApplyTarget

_DEPTH = 3
_MOST_FOLDERS_SEARCHED = 2000
_MOST_STARTS = 30
_NOT_THE_USERS = ("node_modules", "vendor", "venv", "target", "dist", "build")


@dataclass(frozen=True, eq=False)
class HostInFolder:
    """A host that starts in a folder. With no folder, it reads only the user's own files."""

    host: Host
    model: Instructions
    folder: Path | None

    def loaded(self, files: Files) -> list[Loaded]:
        return self.model.loaded(self.folder, files)


def _sub_folders(checkout: Path) -> Iterator[tuple[Path, list[str]]]:
    """The checkout's folders, shallowest first, each with the names in it."""
    queue = [(checkout, 0)]
    for folder, depth in queue:
        _, folders, files = next(os.walk(folder), ("", [], []))
        if depth and ".git" in (*folders, *files):
            continue
        yield folder, folders + files
        for name in sorted(folders) if depth < _DEPTH else ():
            if name[0] != "." and name not in _NOT_THE_USERS and not (folder / name).is_symlink():
                queue.append((folder / name, depth + 1))


def starting_folders(checkout: Path, known: Sequence[Path], names: Collection[str]) -> list[Path]:
    """List the folders in which a session may start.

    They are the checkout's top, the known folders, and those with instruction files.
    """
    starts = [checkout, *known]
    # Searching the home folder would be slow, and on macOS it asks for permissions.
    if (checkout / ".git").exists() and checkout != Path.home().resolve():
        searched = islice(_sub_folders(checkout), _MOST_FOLDERS_SEARCHED)
        starts += [folder for folder, entries in searched if any(n in names for n in entries)]
    return list(dict.fromkeys(starts))[:_MOST_STARTS]


def readers_of(place: ApplyTarget) -> list[HostInFolder]:
    """Pair each host with each folder that it may start in, the checkout's top first."""
    models = [(host, model) for host in place.hosts if (model := host.instructions())]
    if place.checkout is None:
        return [HostInFolder(host, model, None) for host, model in models]
    names = {name for _, model in models for name in model.names}
    starts = starting_folders(place.checkout, place.folders, names)
    return [HostInFolder(host, model, folder) for folder in starts for host, model in models]

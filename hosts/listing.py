"""Lists the files in a host's history."""

import os
from collections.abc import Iterator


def list_files(folder: str, depth: int, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Files with one of these endings, down to `depth` folders below. No file is opened."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        # The host is not installed, or it has just removed this folder.
        return
    for entry in entries:
        if entry.name.endswith(suffixes):
            yield entry.path
        elif depth and entry.is_dir():
            yield from list_files(entry.path, depth - 1, suffixes)

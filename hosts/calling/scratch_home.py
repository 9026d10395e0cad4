"""A temporary home for a CLI, which shares only the named files with the user's own.

On starting, several CLIs delete old sessions, rewrite settings, and load the user's hooks, tools
and instruction files. In a scratch home there is nothing for them to harm or to load.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sca-", dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def sharing(
    home: Path, scratch: Path, files: Sequence[str], folders: Sequence[str] = ()
) -> Iterator[None]:
    """Link files and folders of the user's home into a scratch home."""
    scratch.mkdir(parents=True, exist_ok=True)
    for name in folders:
        (home / name).mkdir(parents=True, exist_ok=True)
    present = [name for name in files if (home / name).is_file()]
    for name in (*present, *folders):
        (scratch / name).symlink_to(home / name)
    try:
        yield
    finally:
        # A CLI that refreshes a token may replace the symlink with a file. Copy that back, since
        # the user's old token is no longer valid.
        for name in present:
            if (scratch / name).is_file() and not (scratch / name).is_symlink():
                shutil.copyfile(scratch / name, home / name)

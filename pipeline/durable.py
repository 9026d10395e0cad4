"""Writes that leave the old file or the new one, whenever the process or the machine dies."""

import os
from pathlib import Path


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move(source: Path, target: Path) -> None:
    source.replace(target)
    sync_folder(target.parent)


def write(path: Path, data: bytes, mode: int | None = 0o600, *, sync: bool = True) -> None:
    """Replace a file whose lock the caller holds. A `mode` of None leaves it to the umask.

    The temporary name is fixed, so that the next write clears away what a killed one left.
    """
    temporary = path.with_name(f".{path.name}.sca-tmp")
    temporary.unlink(missing_ok=True)
    try:
        with open(temporary, "xb", opener=lambda n, f: os.open(n, f, mode or 0o666)) as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    if sync:
        sync_folder(path.parent)

"""Atomic file writes: a crash or power cut leaves either the old file or the new one."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hosts.base.errors import ScaError


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    # On macOS, fsync leaves the data in the drive's cache. Use F_FULLFSYNC where it is supported.
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
                raise


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def move(source: Path, target: Path) -> None:
    source.replace(target)
    sync_folder(target.parent)


@contextmanager
def _staged(path: Path, data: bytes, mode: int | None, sync: bool) -> Iterator[Path]:
    """Write data to a temporary file beside `path`.

    Its name is fixed, so that the next write replaces one that a killed process left.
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
                _sync(file.fileno())
        yield temporary
    except OSError as error:
        temporary.unlink(missing_ok=True)
        error.filename = (
            error.filename if error.filename not in (None, str(temporary)) else str(path)
        )
        raise


def write(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Atomically replace one of sca's files, with mode 0600. The caller holds its lock."""
    with _staged(path, data, 0o600, sync) as temporary:
        temporary.replace(path)
    if sync:
        sync_folder(path.parent)


def _overwrite(path: Path, data: bytes) -> None:
    """Overwrite a text file in place.

    The data is padded with newlines to the old size, so a crash before the truncation leaves
    trailing blank lines and none of the old text.
    """
    with path.open("r+b") as file:
        file.write(data.ljust(os.fstat(file.fileno()).st_size, b"\n"))
        file.truncate(len(data))
        _sync(file.fileno())


def check_writable(path: Path) -> None:
    """Raise if the file is read-only. A rename would replace it regardless of its mode."""
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise ScaError("file_read_only", f"{path} is read-only.", "Make it writable first.")


def write_all(files: Mapping[Path, bytes]) -> None:
    """Replace the user's own files, keeping their modes. None changes until all are ready."""
    with ExitStack() as stack:
        ready = {}
        for path, data in files.items():
            mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
            path.parent.mkdir(parents=True, exist_ok=True)
            ready[path] = stack.enter_context(_staged(path, data, mode, sync=True))
        for path, temporary in ready.items():
            # Write in place: after a rename, the other hard links would keep the old content.
            if path.exists() and path.stat().st_nlink > 1:
                temporary.unlink()
                _overwrite(path, files[path])
            else:
                move(temporary, path)

"""Streams the lines of a transcript file, with limits on file size, line size and line count."""

import io
import os
import stat
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import zstandard

from hosts.base.errors import ScaError, transcript_busy

MAX_LINE_BYTES = 64 << 20
MAX_FILE_BYTES = 8 << 30
MAX_LINES = 10_000_000
_BUFFER_BYTES = 1 << 18
_TAIL_BYTES = 4096

Line = tuple[int, bytes]
Observer = Callable[[bytes], object]


def _too_large(path: Path, what: str) -> ScaError:
    step = "sca cannot read this session. Leave it, or drop its record with `sca forget ID`."
    return ScaError("transcript_too_large", f"{path} {what}.", step)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[BinaryIO, int]]:
    """Open the file and yield it with its current size, so callers can ignore later appends."""
    step = "Give the path of a session file that a coding agent wrote."
    try:
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise ScaError("transcript_unreadable", f"{path} is not a regular file.", step)
        with path.open("rb", buffering=_BUFFER_BYTES) as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_FILE_BYTES:
                raise _too_large(path, f"is over the limit of {MAX_FILE_BYTES >> 30} GiB")
            yield file, size
    except FileNotFoundError:
        raise ScaError("transcript_missing", f"{path} does not exist.", step) from None
    except (OSError, zstandard.ZstdError) as error:
        cause = getattr(error, "strerror", error)
        raise ScaError("transcript_unreadable", f"Cannot read {path}: {cause}.", step) from None


@contextmanager
def _only_growing(path: Path, file: BinaryIO, size: int) -> Iterator[None]:
    """Raise `transcript_busy` if the file is rewritten while it is read. It may grow."""

    def last_bytes() -> bytes:
        return os.pread(file.fileno(), min(size, _TAIL_BYTES), max(size - _TAIL_BYTES, 0))

    before = last_bytes()
    yield
    if last_bytes() != before or len(before) < min(size, _TAIL_BYTES):
        raise transcript_busy(f"{path} was rewritten while it was read.")


def read_whole(path: Path, observe: Observer | None = None) -> bytes:
    """The bytes of a file that is one JSON document, which its host rewrites at each change."""
    return b"".join(line for _, line in read_lines(path, observe))


def check_compressed(path: Path) -> None:
    """Raise if a .zst file is truncated or expands too far, before any rows are parsed."""
    if path.suffix != ".zst":
        return
    decompressor, left = zstandard.ZstdDecompressor(), MAX_FILE_BYTES
    frame = decompressor.decompressobj()
    with _opened(path) as (file, _):
        # Small reads, since each may expand thirty thousand times.
        while data := frame.unused_data or file.read(512):
            frame = decompressor.decompressobj() if frame.eof else frame
            left -= len(frame.decompress(data))
            if left < 0:
                raise _too_large(path, f"expands past the limit of {MAX_FILE_BYTES >> 30} GiB")
        if not frame.eof:
            raise zstandard.ZstdError("it is cut off")


def read_lines(path: Path, observe: Observer | None = None) -> Generator[tuple[int, bytes]]:
    """Yield (line number, line) for each non-blank line. `observe` gets every byte read."""
    with _opened(path) as (file, left), _only_growing(path, file, left):
        if path.suffix == ".zst":
            frames = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            file, left = io.BufferedReader(frames, _BUFFER_BYTES), MAX_FILE_BYTES
        readline = file.readline
        for number in range(1, MAX_LINES + 2):
            line = readline(left if left <= MAX_LINE_BYTES else MAX_LINE_BYTES + 1)
            size = len(line)
            if not size:
                return
            if size > MAX_LINE_BYTES:
                limit = MAX_LINE_BYTES >> 20
                raise _too_large(path, f"has a line ({number}) over the limit of {limit} MiB")
            left -= size
            if observe:
                observe(line)
            if not line.isspace():
                yield number, line
        raise _too_large(path, f"has more than the limit of {MAX_LINES:,} lines")

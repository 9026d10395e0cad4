"""Wraps the standard streams so that a write or encoding error cannot abort a command."""

import codecs
import errno
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from hosts.base.errors import ScaError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_ASCII_SYMBOLS = str.maketrans(
    {"→": "->", "←": "<-", "…": "...", "“": '"', "”": '"', "✓": "ok", "✗": "x", "•": "*", "—": "--"}
)


class _Outlet(io.FileIO):
    """A stream that remembers its first write error, and discards all output after it."""

    failure: OSError | None = None

    def write(self, data: "ReadableBuffer", /) -> int:
        if self.failure is None:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        return memoryview(data).nbytes


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Codec error handler: replace unencodable characters with ASCII look-alikes or escapes."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end].translate(_ASCII_SYMBOLS)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


def _guarded(stream: TextIO) -> tuple[TextIO, _Outlet]:
    outlet = _Outlet(stream.fileno(), "w", closefd=False)
    buffer = io.BufferedWriter(outlet)
    return io.TextIOWrapper(buffer, stream.encoding, "spell_out", line_buffering=True), outlet


class Streams:
    """Makes stdout and stderr tolerate write errors, unless a caller has already replaced them."""

    def __init__(self) -> None:
        codecs.register_error("spell_out", _spell_out)
        self._outlets: dict[str, _Outlet] = {}
        for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
            stream = getattr(sys, name)
            if stream is None:
                # Fill the closed descriptor, or the next file that sca opens would get its number.
                stream = open(os.devnull, mode, encoding="utf-8")  # noqa: SIM115, PTH123
                os.set_inheritable(stream.fileno(), True)
            elif mode == "w" and stream is getattr(sys, f"__{name}__"):
                stream, self._outlets[name] = _guarded(stream)
            setattr(sys, name, stream)

    def lost_output(self) -> ScaError | None:
        """Return an error if writing to stdout failed. A broken pipe (`| head`) does not count."""
        sys.stdout.flush()
        outlet = self._outlets.get("stdout")
        if not (outlet and outlet.failure) or outlet.failure.errno == errno.EPIPE:
            return None
        message = f"The command ran, but its output was lost: {outlet.failure.strerror}."
        return ScaError("io_error", message, "Free some disk space, or send the output elsewhere.")

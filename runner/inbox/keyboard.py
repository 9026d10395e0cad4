"""Single keys from a person at a terminal."""

import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_WHOLE_SEQUENCE = re.compile(rb"\x1b(\[[0-?]*[@-~]|O.|[^\[O])")
_NAMED = {
    b"[A": "up",
    b"[B": "down",
    b"[C": "right",
    b"[D": "left",
    b"[5~": "page up",
    b"[6~": "page down",
}


def take_keys(*_: object) -> None:
    """Put the terminal in cbreak mode (no Enter needed), and turn on bracketed paste."""
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    print("\x1b[?2004h", end="", flush=True)


@contextmanager
def single_keys() -> Iterator[None]:
    before = termios.tcgetattr(sys.stdin)
    # The shell resets the terminal mode after Ctrl-Z, so set it again on resume.
    handler = signal.signal(signal.SIGCONT, take_keys)
    take_keys()
    try:
        yield
    finally:
        signal.signal(signal.SIGCONT, handler)
        # The terminal may be gone.
        with suppress(termios.error, OSError):
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
            print("\x1b[?2004l", end="", flush=True)


def _byte(wait: float | None) -> bytes:
    return os.read(sys.stdin.fileno(), 1) if select.select([sys.stdin], [], [], wait)[0] else b""


def read_key() -> str:
    """Return one key, or a name such as `up`. A paste returns "", and end of input `q`."""
    key = _byte(None)
    if key != b"\x1b":
        return "q" if key in (b"", b"\x04") else key.decode(errors="replace")
    while not _WHOLE_SEQUENCE.fullmatch(key) and (more := _byte(0.05)):
        key += more
    while key.startswith(_PASTE_START) and not key.endswith(_PASTE_END) and (more := _byte(1)):
        key += more
    return _NAMED.get(key[1:].replace(b"O", b"["), "")


def drop_typed_keys() -> None:
    """Discard keys pressed during a wait, so that they cannot answer the next question."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


def one_key(choices: Collection[str]) -> str:
    """Wait for one of `choices`, and return it. `q` or end of input returns the last choice."""
    with single_keys():
        while (key := read_key().lower()) not in (*choices, "q"):
            pass
    return key if key in choices else [*choices][-1]


def agrees(question: str) -> bool:
    """Ask for a yes or a no that needs no Enter. Keys from before the question do not count."""
    drop_typed_keys()
    print(f"{question} [y/n] ", end="", flush=True)
    print(key := one_key("yn"))
    return key == "y"


def read_line(prompt: str) -> str:
    """Leave single-key mode to read one line, with the terminal's own echo and editing."""
    settings = termios.tcgetattr(sys.stdin)
    settings[tty.LFLAG] |= termios.ECHO | termios.ICANON
    settings[tty.IFLAG] |= termios.ICRNL
    termios.tcsetattr(sys.stdin, termios.TCSANOW, settings)
    print(f"\x1b[?2004l{prompt}", end="", flush=True)
    try:
        return os.read(sys.stdin.fileno(), 4096).decode(errors="replace").strip()
    finally:
        take_keys()

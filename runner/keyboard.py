"""Input from a person at a terminal: single keys, and their editor."""

import os
import re
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hosts.errors import ScaError
from hosts.process import run_in_foreground
from pipeline.records import Wording
from pipeline.review import reworded
from pipeline.root import Root
from pipeline.submission import MAX_TITLE_CHARS
from runner.agents import call_folder
from runner.settings import argv_of

_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_WHOLE_SEQUENCE = re.compile(rb"\x1b(\[[0-?]*[@-~]|O.|[^\[O])")


def _take_keys(*_: object) -> None:
    """Read without waiting for Enter, and have the terminal mark what is pasted."""
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    print("\x1b[?2004h", end="", flush=True)


@contextmanager
def single_keys() -> Iterator[None]:
    before = termios.tcgetattr(sys.stdin)
    # A shell resets the terminal when it takes over after Ctrl-Z.
    handler = signal.signal(signal.SIGCONT, _take_keys)
    _take_keys()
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
    """One key. An arrow key or a paste gives nothing, and the end of input gives `q`."""
    key = _byte(None)
    if key != b"\x1b":
        return "q" if key in (b"", b"\x04") else key.decode(errors="replace")
    while not _WHOLE_SEQUENCE.fullmatch(key) and (more := _byte(0.05)):
        key += more
    while key.startswith(_PASTE_START) and not key.endswith(_PASTE_END) and (more := _byte(1)):
        key += more
    return ""


class Editor:
    """Edits a rule: its title on the first line, and its text below."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._refused: dict[str, str] = {}
        """Drafts that could not be taken, to be opened again rather than lost."""

    def edit(self, wording: Wording) -> Wording:
        shown = f"{wording.title}\n\n{wording.full_text}\n"
        text = self._open(self._refused.pop(shown, shown))
        if text is None or text == shown:
            return wording
        title, _, content = text.strip().partition("\n")
        if not content.strip() or len(title) > MAX_TITLE_CHARS:
            title, content = wording.title, text
        # The limits were shown as part of the text, so now they are in it.
        limits = dict.fromkeys(("applicable_scope", "trigger_condition", "exceptions"))
        try:
            return reworded(wording, {"title": title, "content": content, **limits})
        except ScaError:
            self._refused[shown] = text if text.strip() else shown
            raise

    def _open(self, text: str) -> str | None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        with call_folder(self._root) as folder:
            path = folder / "rule.md"
            path.write_text(text, "utf-8")
            try:
                status = run_in_foreground([*argv_of(editor), str(path)])
                return None if status else path.read_text("utf-8-sig")
            except (OSError, ValueError) as error:
                message = f"The edit with {editor} failed: {error}."
                raise ScaError(
                    "edit_failed", message, "Check $EDITOR, and save as UTF-8."
                ) from None
            finally:
                _take_keys()

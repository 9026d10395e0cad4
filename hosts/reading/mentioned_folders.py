"""Finds folder paths in a transcript, for hosts that store only a hash or slug of the workspace."""

import re
from collections.abc import Iterator
from pathlib import Path

from hosts.reading.lines import read_lines

_POSIX = r'(?:(?<![\w./-])|(?<=\\n))/[^"\\\n]{1,400}'
_WINDOWS = r'\b[A-Za-z]:\\\\(?:[^"\\\n]|\\\\){1,400}'
_PATH = re.compile(f"{_POSIX}|{_WINDOWS}")
_END_OF_NAME = re.compile(r"[/\\\s:'`,;)]|$")
_MOST_CHARS = 2 << 20


def mentioned_folders(transcript: Path) -> Iterator[str]:
    """Yield each absolute path near the start of a JSON file, and each folder above it.

    A name may contain spaces, so every place where a path might end gives a candidate. The caller
    checks each against the workspace's hash or slug.
    """
    seen: set[str] = set()
    left = _MOST_CHARS
    for _, line in read_lines(transcript):
        for found in _PATH.finditer(line[:left].decode(errors="replace")):
            text = found[0].replace("\\\\", "\\")
            for path in (text[: end.start()] for end in _END_OF_NAME.finditer(text, 2)):
                if path not in seen:
                    seen.add(path)
                    yield path
        if (left := left - len(line)) <= 0:
            return

"""Recovers the complete JSON rows from a damaged JSONL line.

A host that is killed in mid-write leaves a truncated row, a row with no newline, or NUL bytes. When
the session is resumed, the next row is appended to that same line.
"""

import re
from collections.abc import Iterator

# The line is scanned backwards, so an escaped quote reads as a quote and then a backslash.
_STRING_OR_BRACE = re.compile(rb'"(?:[^"]++|"\\)*+"?|[{}]')
_FILLER = b"\0 \t\r\n"


def whole_rows(line: bytes) -> tuple[list[bytes], bool]:
    """The JSON objects at the end of a line, and whether something unreadable precedes them."""
    line = line.rstrip(_FILLER)
    rows, end = [], len(line)
    for start, stop in _objects_from_the_end(line):
        if line[stop:end].strip(_FILLER):
            break
        rows.append(line[start:stop])
        end = start
    if line[:end].removeprefix(b"\xef\xbb\xbf").strip(_FILLER):
        # Keep only the last object: earlier ones may be nested parts of the truncated row.
        return rows[:1], True
    return rows[::-1], False


def _objects_from_the_end(line: bytes) -> Iterator[tuple[int, int]]:
    if not line.endswith(b"}"):
        return
    depth = stop = 0
    for token in _STRING_OR_BRACE.finditer(line[::-1]):
        if token[0] == b"}":
            stop = stop if depth else len(line) - token.start()
            depth += 1
        elif token[0] == b"{":
            if not depth:
                return
            depth -= 1
            if not depth:
                yield len(line) - token.end(), stop

"""Decodes JSON rows into typed values, and skips damaged ones."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec

from hosts.reading.lines import read_lines
from hosts.reading.torn import whole_rows

T = TypeVar("T")


UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


_HALF_PAIR = re.compile(
    r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE | re.ASCII
)


def decode(decoder: msgspec.json.Decoder[T], data: bytes | str | msgspec.Raw) -> T:
    """Decode JSON, tolerating the lone surrogates that JavaScript leaves in a truncated string."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        text = data if isinstance(data, str) else str(data, "utf-8-sig")
        return decoder.decode(_HALF_PAIR.sub(lambda found: found[1] or r"\ufffd", text))


def decode_or_none(decoder: msgspec.json.Decoder[T], data: bytes | str | msgspec.Raw) -> T | None:
    """Like `decode`, but return None if the data is invalid or has another shape."""
    try:
        return decode(decoder, data)
    except UNREADABLE:
        return None


def rows_in(lines: Iterable[bytes], decoder: msgspec.json.Decoder[T]) -> Iterator[T]:
    """Each row that has the decoder's shape, even if it shares its line with another."""
    for line in lines:
        if (row := decode_or_none(decoder, line)) is not None:
            yield row
        else:
            parts = (decode_or_none(decoder, part) for part in whole_rows(line)[0])
            yield from (part for part in parts if part is not None)


def rows_of(path: Path | str, decoder: msgspec.json.Decoder[T], needle: bytes = b"") -> Iterator[T]:
    """Yield a file's decoded rows, skipping lines that do not contain `needle`."""
    return rows_in((line for _, line in read_lines(Path(path)) if needle in line), decoder)


def first_row(path: Path, decoder: msgspec.json.Decoder[T]) -> T | None:
    """The row on a file's first line, if it has the decoder's shape."""
    with closing(read_lines(path)) as lines:
        return next(rows_in((line for _, line in islice(lines, 1)), decoder), None)

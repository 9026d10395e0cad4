"""Picks typed rows out of JSON lines, for a question that needs no full reading of a session."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec

from hosts.lines import read_lines
from hosts.reader import decode_or_none
from hosts.torn import whole_rows

T = TypeVar("T")


def rows_in(lines: Iterable[bytes], decoder: msgspec.json.Decoder[T]) -> Iterator[T]:
    """Each row that has the decoder's shape, even if it shares its line with another."""
    for line in lines:
        if (row := decode_or_none(decoder, line)) is not None:
            yield row
        else:
            parts = (decode_or_none(decoder, part) for part in whole_rows(line)[0])
            yield from (part for part in parts if part is not None)


def rows_of(path: Path | str, decoder: msgspec.json.Decoder[T], needle: bytes = b"") -> Iterator[T]:
    """The rows of a file, less those on lines without `needle`."""
    return rows_in((line for _, line in read_lines(Path(path)) if needle in line), decoder)


def first_row(path: Path, decoder: msgspec.json.Decoder[T]) -> T | None:
    """The row on a file's first line, if it has the decoder's shape."""
    with closing(read_lines(path)) as lines:
        return next(rows_in((line for _, line in islice(lines, 1)), decoder), None)

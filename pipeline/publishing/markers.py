"""Finds sca's block in an instruction file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hosts.errors import ScaError

BEGIN = "<!-- sca:begin -->"
END = "<!-- sca:end -->"

# A formatter may indent the end marker into the last rule. An indented start is a code sample.
_MARKER = re.compile(r"\ufeff? {0,3}<!--\s*sca:(begin)\s*-->\s*|\s*<!--\s*sca:(end)\s*-->\s*")
_FENCE = re.compile(r"\ufeff?\s*(?:(?:[-+*]|\d+[.)])\s+)?(`{3,}+(?!.*`)|~{3,})")
_CONFLICT = re.compile(r"(<{7,}|>{7,})(\s|$)")


@dataclass(frozen=True)
class Span:
    """The indexes of the block's two marker lines."""

    begin: int
    end: int


def lines_of(text: str) -> list[str]:
    """The lines with their line ends, counted as an editor counts them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _fence_end(lines: list[str], start: int, fence: str) -> int | None:
    ends = (n for n in range(start + 1, len(lines)) if lines[n].lstrip().startswith(fence))
    return next((n for n in ends if not lines[n].strip().strip(fence[0])), None)


def _markers(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The index and kind of each marker. Those in a code sample are only text."""
    inside, sample_end = False, -1
    for index, line in enumerate(lines):
        if index <= sample_end:
            continue
        if marker := _MARKER.fullmatch(line):
            if inside or not line.startswith(("    ", "\t")):
                inside = bool(marker[1])
                yield index, marker[1] or marker[2]
        elif not inside and (fence := _FENCE.match(line)):
            sample_end = _fence_end(lines, index, fence[1]) or -1


def has_marker(text: str | None) -> bool:
    """Whether the text has a block, whole or damaged."""
    return text is not None and "sca:" in text and any(_markers(lines_of(text)))


def _check_conflicts(path: Path, lines: list[str], first: int, last: int) -> None:
    """Refuse a merge conflict that touches the lines from `first` to `last`."""
    opened = None
    for index, line in enumerate(lines[: last + 1]):
        if _CONFLICT.match(line):
            opened = index if line[0] == "<" or index >= first else None
            if index >= first:
                break
    if opened is not None:
        message = f"sca's block in {path} has a merge conflict, on line {opened + 1}."
        raise ScaError(
            "block_damaged", message, "Resolve it first. You can keep both sides' rules."
        )


def find_block(path: Path, lines: list[str]) -> Span | None:
    """Where the block is, or None if there is none. A damaged one is an error."""
    markers = list(_markers(lines))
    if not markers:
        return None
    _check_conflicts(path, lines, markers[0][0], markers[-1][0])
    if [kind for _, kind in markers] != ["begin", "end"]:
        found = ", ".join(f"{kind} on line {index + 1}" for index, kind in markers)
        step = f"Leave one `{BEGIN}` line and one `{END}` line after it, or remove both."
        raise ScaError("block_damaged", f"{path} has broken sca markers: {found}.", step)
    return Span(markers[0][0], markers[1][0])


def lines_outside_block(text: str) -> list[tuple[int, str]]:
    """Each line that is neither blank nor in sca's block, with its number in the file.

    This never fails: a block with no end marker runs to the end of the text.
    """
    lines = lines_of(text.removeprefix("\ufeff"))
    markers, inside, found = dict(_markers(lines)), False, []
    for index, line in enumerate(lines):
        if index in markers:
            inside = markers[index] == "begin"
        elif not inside and line.strip():
            found.append((index + 1, line.rstrip()))
    return found

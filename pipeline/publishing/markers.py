"""Finds sca's block in an instruction file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hosts.base.errors import ScaError

BEGIN = "<!-- sca:begin -->"
END = "<!-- sca:end -->"

# The end marker may have any indent, as a formatter may nest it under the last rule. A begin
# marker indented by four or more spaces is a Markdown code sample.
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


def _longest_fences_below(lines: list[str]) -> list[dict[str, int]]:
    """For each line, the length of the longest closing fence of each kind that follows it."""
    below, longest = [], {"`": 0, "~": 0}
    for line in map(str.strip, reversed(lines)):
        below.append(longest)
        if line[:1] in longest and not line.strip(line[0]) and len(line) > longest[line[0]]:
            longest = longest | {line[0]: len(line)}
    return below[::-1]


def _markers(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield (line index, "begin" or "end") for each marker outside closed code fences."""
    inside, open_fence, below = False, "", _longest_fences_below(lines)
    for index, line in enumerate(lines):
        if open_fence:
            if line.strip().startswith(open_fence) and not line.strip().strip(open_fence[0]):
                open_fence = ""
        elif marker := _MARKER.fullmatch(line):
            if inside or not line.startswith(("    ", "\t")):
                inside = bool(marker[1])
                yield index, marker[1] or marker[2]
        elif not inside and (fence := _FENCE.match(line)):
            open_fence = fence[1] if below[index][fence[1][0]] >= len(fence[1]) else ""


def has_marker(text: str | None) -> bool:
    """Whether the text has a block, whole or damaged."""
    return text is not None and "sca:" in text and any(_markers(lines_of(text)))


def _check_conflicts(path: Path, lines: list[str], first: int, last: int) -> None:
    """Raise `block_damaged` if a merge conflict overlaps the lines from `first` to `last`."""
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

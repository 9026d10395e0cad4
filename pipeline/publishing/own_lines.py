"""Extracts the user-written lines of instruction files, for model prompts and for lessons."""

from collections.abc import Iterable
from pathlib import Path

from hosts.base.host import Host
from pipeline.base.secrets import mask
from pipeline.base.text import shorten, without_comments
from pipeline.publishing.markers import lines_outside_block
from pipeline.publishing.readers import starting_folders

_LINE_CHARS = 400


def _masked(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Mask secrets in (line number, text) pairs, all at once since a private key spans lines."""
    masked = mask("\n".join(text for _, text in lines)).split("\n")
    if len(masked) == len(lines):
        return [(number, text) for (number, _), text in zip(lines, masked, strict=True)]
    # A multi-line secret became one mask, so line numbers shifted. Keep only unchanged lines.
    whole = set(masked)
    return [(number, text) for number, text in lines if text in whole]


def shown_lines(text: str) -> list[tuple[int, str]]:
    """Return (line number, text) for each line with words outside sca's block and comments.

    Secrets are masked and long lines are truncated.
    """
    own = lines_outside_block(text)
    in_effect = without_comments("\n".join(line for _, line in own)).split("\n")
    lines = _masked([(number, line) for (number, _), line in zip(own, in_effect, strict=False)])
    return [(n, shorten(line, _LINE_CHARS)) for n, line in lines if any(map(str.isalnum, line))]


def loaded_files(hosts: Iterable[Host], checkout: Path | None) -> dict[Path, tuple[str, set[str]]]:
    """Map each file that these hosts load, including imported files, to (text, host names).

    The checkout's own files come first, then those of its sub-folders, then the user's.
    """
    found: dict[Path, tuple[str, set[str]]] = {}
    for host in hosts:
        if model := host.instructions():
            folders = starting_folders(checkout, (), model.names) if checkout else [None]
            for each in (loaded for folder in folders for loaded in model.in_effect(folder)):
                found.setdefault(each.path, (each.text, set()))[1].add(host.name)
    order = sorted(found, key=lambda path: (checkout not in path.parents, path.parent != checkout))
    return {path: found[path] for path in order}

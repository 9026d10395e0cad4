"""The lines of a project's instruction files, as a recap shows them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hosts.instructions import loaded_by
from hosts.registry import HOSTS
from pipeline.publishing.own_lines import shown_lines
from pipeline.sessions.projects import is_present
from pipeline.storage.entries import Entry
from pipeline.storage.records import Written

_MAX_BYTES = 32_000


def _lines(hosts: Iterable[str], folder: Path | None) -> Iterator[Written]:
    files = {each.path: each.text for name in hosts for each in loaded_by(HOSTS[name], folder)}
    # A host loads the project's own files last. They matter most if there is no room for all.
    for path, text in sorted(files.items(), key=lambda file: folder not in file[0].parents):
        for number, line in shown_lines(text):
            yield Written(path=str(path), line=number, text=line)


def instruction_lines(project: str, entries: Sequence[Entry]) -> list[Written]:
    """What the hosts of these sessions load in the project, masked, and without sca's block."""
    folders = (project, *(entry.workspace for entry in reversed(entries)))
    folder = next(map(Path, filter(is_present, folders)), None)
    lines, left = [], _MAX_BYTES
    for line in _lines(sorted({entry.host for entry in entries} & HOSTS.keys()), folder):
        left -= len(line.text.encode()) + len('i000 ""\n')
        if left < 0:
            break
        lines.append(line)
    return lines

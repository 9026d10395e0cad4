"""The lines of a project's instruction files, as a recap shows them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hosts.base.host import Host
from pipeline.analysis.prepare import Origins
from pipeline.base.paths import is_present
from pipeline.publishing.own_lines import loaded_files, shown_lines
from pipeline.sessions.withheld import Withheld
from pipeline.storage.entries import Entry
from pipeline.storage.records import InstructionLine

_MAX_BYTES = 32_000


def _lines(
    hosts: Iterable[Host], folder: Path | None, exclude: Sequence[str]
) -> Iterator[InstructionLine]:
    is_excluded = Withheld(exclude).folder_test()
    for path, (text, _) in loaded_files(hosts, folder).items():
        for number, line in () if is_excluded(str(path)) else shown_lines(text):
            yield InstructionLine(path=str(path), line=number, text=line)


def instruction_lines(
    entries: Sequence[Entry], origins: Origins, exclude: Sequence[str]
) -> list[InstructionLine]:
    """The instruction lines that these sessions' hosts load, masked, without sca's own block."""
    folders = (entries[0].project, *(entry.workspace for entry in reversed(entries)))
    folder = next(map(Path, filter(is_present, folders)), None)
    lines, left = [], _MAX_BYTES
    hosts = {(host.name, host.home()): host for host in filter(None, map(origins.host, entries))}
    for line in _lines((hosts[key] for key in sorted(hosts)), folder, exclude):
        left -= len(line.text.encode()) + len('i000 ""\n')
        if left < 0:
            break
        lines.append(line)
    return lines

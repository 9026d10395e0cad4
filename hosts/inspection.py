"""What `sca inspect` reports of a transcript: the human's messages and the edits."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct

from hosts.base.events import SessionKind, Transcript
from hosts.reading.side_by_side import file_size, side_by_side
from hosts.transcripts import format_problem, read_outline, sessions_in


class Typed(Struct, gc=False):
    line: int
    text: str


class EditOutcome(Struct, gc=False):
    path: str
    succeeded: bool | None


class Inspected(Struct):
    path: str
    host: str
    session_id: str
    workspace: str
    kind: SessionKind
    messages: list[Typed]
    edits: list[EditOutcome]
    unreadable_lines: int
    problem: dict[str, object] | None


def inspect_files(paths: Sequence[Path]) -> list[Inspected]:
    return list(chain.from_iterable(side_by_side(_inspect_file, paths, file_size)))


def outlines_in(path: Path) -> Iterator[tuple[Path, Transcript]]:
    return ((locator, read_outline(locator, head)) for locator, head in sessions_in(path))


def _inspect_file(path: Path) -> list[Inspected]:
    return [_summary(*each) for each in outlines_in(path)]


def _summary(locator: Path, transcript: Transcript) -> Inspected:
    head, events, problem = transcript.head, transcript.events, format_problem([transcript])
    return Inspected(
        str(locator),
        head.host,
        head.session_id,
        head.workspace,
        head.kind,
        [Typed(event.line, event.text) for event in events if event.kind == "user_text"],
        [EditOutcome(event.path, event.succeeded) for event in events if event.path],
        transcript.unreadable_lines,
        problem.describe() if problem else None,
    )

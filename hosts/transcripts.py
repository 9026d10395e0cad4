"""Reads a session of any host. A `path` here may be any locator: see `hosts.source`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import cast

from hosts.errors import ScaError
from hosts.events import RUN, Head, Transcript
from hosts.host import HasSource
from hosts.lines import Observer, read_lines
from hosts.reader import OUTLINE, STEP_CHARS
from hosts.registry import DEFAULT_HOSTS, HOSTS
from hosts.source import LineFiles, LineFormat, Source, Stamp

Located = tuple[Path, Head]

_OPENING_LINES = 30
"""A host writes fewer rows than this before the first prompt."""
_MAY_BE_A_DATABASE = ("transcript_missing", "transcript_too_large")
"""What a reader of plain files says of a locator in a database, or of the database itself."""


def source_of(name: str) -> Source:
    host = HOSTS[name]
    # `isinstance` with a protocol is slow, and this runs for every session.
    if hasattr(host, "source"):
        return cast(HasSource, host).source()
    return LineFiles(cast(LineFormat, host))


def stamps_of(host: str, locators: Iterable[str]) -> list[Stamp]:
    """The stamps of those that exist. A host that this version does not know has none."""
    return list(source_of(host).stamps(locators)) if host in HOSTS else []


def _sources_to_try(likely_host: str | None) -> Iterator[Source]:
    """The likely host, then the default ones, then the rest, which are imported only if reached."""

    def tier(name: str) -> tuple[bool, bool]:
        return name != likely_host, name not in DEFAULT_HOSTS

    for _, names in groupby(sorted(HOSTS, key=tier), tier):
        yield from map(source_of, sorted(names, key=lambda n: getattr(HOSTS[n], "head_lines", 0)))


def _recognise(path: Path, likely_host: str | None, whole_file: bool) -> list[Located]:
    """Ask each host in turn, until one says that the sessions are its own."""
    trouble = None
    for source in _sources_to_try(likely_host):
        try:
            locators = map(Path, source.locators_in(path)) if whole_file else [path]
            if found := [(each, head) for each in locators if (head := source.head(each))]:
                return found
        except ScaError as error:
            if error.code == "transcript_unsupported":
                # A database with other tables may still be another host's.
                trouble = error
            elif error.code in _MAY_BE_A_DATABASE:
                trouble = trouble or error
            else:
                raise
    raise trouble or _not_a_session(path)


def _not_a_session(path: Path) -> ScaError:
    with closing(read_lines(path)) as lines:
        if next(lines, None) is None:
            step = "Wait until the session has a message, or choose another file."
            return ScaError("transcript_empty", f"{path} is empty.", step)
    *others, last = (host.title for host in HOSTS.values())
    titles = f"{', '.join(others)} or {last}"
    return ScaError(
        "transcript_foreign",
        f"{path} is not a {titles} session: no UTF-8 JSON line at its start gives a session id "
        "and a working directory.",
        "Give a session's file from the host's history, as the host wrote it.",
    )


def read_head(path: Path, likely_host: str | None = None) -> Head:
    return _recognise(path, likely_host, whole_file=False)[0][1]


def sessions_in(path: Path, likely_host: str | None = None) -> list[Located]:
    """The sessions in a file that the user named. A database has many, and any other file one."""
    return _recognise(path, likely_host, whole_file=True)


def one_session_in(path: Path, likely_host: str | None, session_id: str | None) -> Located:
    """The file's only session, or of several the one with this id."""
    found = sessions_in(path, likely_host)
    chosen = found if len(found) == 1 else [e for e in found if e[1].session_id == session_id]
    if not chosen:
        message = f"{path} holds {len(found)} sessions" + f", none {session_id}" * bool(session_id)
        step = "Name one with --session. `sca inspect` lists them."
        raise ScaError("location_conflict", f"{message}.", step)
    return chosen[0]


def read_transcript(
    path: Path, head: Head, message_chars: int = sys.maxsize, observe: Observer | None = None
) -> Transcript:
    return source_of(head.host).read(path, head, message_chars, STEP_CHARS, observe)


def read_outline(path: Path, head: Head, message_chars: int = sys.maxsize) -> Transcript:
    """A quicker reading, for the human's messages and each edit's path and outcome.

    Other events, and the text of edits, may be left out.
    """
    return source_of(head.host).read(path, head, message_chars, OUTLINE, None)


def format_problem(transcripts: list[Transcript]) -> ScaError | None:
    """A session that nobody prompted means that the host now stores prompts in a new way."""
    head = transcripts[0].head
    started = head.workspace or head.workspace_unknown
    if head.kind == "subagent" or not started or any(each.prompted for each in transcripts):
        return None
    if not any(t.events or t.unreadable_lines > 1 or t.lines > _OPENING_LINES for t in transcripts):
        return None
    return ScaError(
        "transcript_unsupported",
        f"Session {head.session_id} has rows but no prompt that sca can read: "
        f"{HOSTS[head.host].title} may have changed its format.",
        "Upgrade sca, then run `sca drain --retry-failed`.",
    )


def ran_command_with(path: Path, head: Head, marker: str) -> bool:
    """Is the marker in the text of a command that the agent called? Output does not count."""
    source, needle = source_of(head.host), marker.encode()
    if isinstance(source, LineFiles):
        lines = (line for line in read_lines(path) if needle in line[1])
        transcript = source.rows.read(head, lines, STEP_CHARS, sys.maxsize)
    else:
        transcript = source.read(path, head, STEP_CHARS, sys.maxsize, None)
    calls = (event.text for event in transcript.events if event.kind == "tool_call")
    return any(text.startswith(RUN) and marker in text for text in calls)

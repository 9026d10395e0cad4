"""Reads a session of any host. A `path` here is a file, or `FILE#ID` for one in a database."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import Stamp
from hosts.base.host import Host
from hosts.reading.lines import read_lines
from hosts.registry import DEFAULT_HOSTS, HOSTS

Located = tuple[Path, Head]

_OPENING_LINES = 30
"""A host writes fewer rows than this before the first prompt."""
_MAY_BE_A_DATABASE = ("transcript_missing", "transcript_too_large")
"""The errors that a plain-file reader raises for `DATABASE#ID`, or for a large database file."""


def stamps_of(host: str, locators: Iterable[str]) -> list[Stamp]:
    """Return (locator, size, mtime) for each session that exists, or [] for an unknown host."""
    return list(HOSTS[host].stamps(locators)) if host in HOSTS else []


def _hosts_to_try(likely_host: str | None) -> Iterator[Host]:
    """The likely host, then the default ones, then the rest, which are imported only if reached."""

    def tier(name: str) -> tuple[bool, bool]:
        return name != likely_host, name not in DEFAULT_HOSTS

    for _, names in groupby(sorted(HOSTS, key=tier), tier):
        yield from sorted((HOSTS[name] for name in names), key=lambda host: host.head_lines)


def _recognise(path: Path, likely_host: str | None, whole_file: bool) -> list[Located]:
    """Try each host in turn, and return the sessions found by the first that recognises `path`."""
    trouble = None
    for host in _hosts_to_try(likely_host):
        try:
            locators = map(Path, host.locators_in(path)) if whole_file else [path]
            if found := [(each, head) for each in locators if (head := host.head(each))]:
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
    """Return the file's only session or, if it has several, the one with `session_id`."""
    found = sessions_in(path, likely_host)
    chosen = found if len(found) == 1 else [e for e in found if e[1].session_id == session_id]
    if not chosen:
        message = f"{path} holds {len(found)} sessions" + f", none {session_id}" * bool(session_id)
        step = "Name one with --session. `sca inspect` lists them."
        raise ScaError("location_conflict", f"{message}.", step)
    return chosen[0]


def read_transcript(path: Path, head: Head, options: ReadOptions | None = None) -> Transcript:
    return HOSTS[head.host].read(path, head, options or ReadOptions())


def read_outline(path: Path, head: Head) -> Transcript:
    return read_transcript(path, head, ReadOptions("outline"))


def format_problem(transcripts: list[Transcript]) -> ScaError | None:
    """The error for a session with rows but no prompt: its host may have changed its format."""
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
    """Whether the marker is in the text of a command that the agent called, and not in output."""
    events = read_transcript(path, head, ReadOptions("calls", 1000)).events
    return any(event.past and marker in event.past.call.command for event in events)

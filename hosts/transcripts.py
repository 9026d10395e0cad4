"""Reads a transcript file of any host."""

import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from hosts.errors import ScaError
from hosts.events import RUN, Head, Transcript
from hosts.host import Host
from hosts.lines import Observer, check_compressed, read_lines
from hosts.reader import STEP_CHARS
from hosts.registry import DEFAULT_HOSTS, HOSTS

_OPENING_LINES = 30
"""A host writes fewer rows than this before the first prompt."""


def _hosts_to_try(likely_host: str | None) -> Iterator[Host]:
    """The likely host, then the default ones, then the rest, which are imported only if reached."""

    def tier(name: str) -> tuple[bool, bool]:
        return name != likely_host, name not in DEFAULT_HOSTS

    for _, names in groupby(sorted(HOSTS, key=tier), tier):
        yield from sorted((HOSTS[name] for name in names), key=lambda host: host.head_lines)


def read_head(path: Path, likely_host: str | None = None) -> Head:
    for host in _hosts_to_try(likely_host):
        if head := host.head(path):
            return head
    with closing(read_lines(path)) as lines:
        if next(lines, None) is None:
            step = "Wait until the session has a message, or choose another file."
            raise ScaError("transcript_empty", f"{path} is empty.", step)
    titles = " or ".join(host.title for host in HOSTS.values())
    raise ScaError(
        "transcript_foreign",
        f"{path} is not a {titles} session: no UTF-8 JSON line at its start gives a session id "
        "and a working directory.",
        "Give a .jsonl or .jsonl.zst file from the host's history, as the host wrote it.",
    )


def read_transcript(
    path: Path, head: Head, message_chars: int = sys.maxsize, observe: Observer | None = None
) -> Transcript:
    check_compressed(path)
    return HOSTS[head.host].read(head, read_lines(path, observe), message_chars, STEP_CHARS)


def format_problem(transcripts: list[Transcript]) -> ScaError | None:
    """A session that nobody prompted means that the host now stores prompts in a new way."""
    head = transcripts[0].head
    if head.kind == "subagent" or not head.workspace or any(each.prompted for each in transcripts):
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
    needle = marker.encode()
    lines = (line for line in read_lines(path) if needle in line[1])
    events = HOSTS[head.host].read(head, lines, STEP_CHARS, sys.maxsize).events
    calls = (event.text for event in events if event.kind == "tool_call")
    return any(text.startswith(RUN) and marker in text for text in calls)

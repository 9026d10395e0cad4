"""A record's session: all the files that carry its id, read as one list of events."""

import hashlib
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hosts.base.errors import ScaError, transcript_busy
from hosts.base.events import Event, Head, ReadOptions, Transcript
from hosts.transcripts import format_problem, read_head, stamps_of
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.sessions.withheld import NOTHING, Withheld, cut_out
from pipeline.storage.records import FileState, Message, Record

_MESSAGE_CHARS = 20_000
_KEY_DIGITS = 16
_TEMPLATE_CHARS = 200
"""Identical messages of this length or more are assumed to be templates, and count only once."""
_CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class Said:
    """A human message, its index in the events, and every key it may be stored under."""

    index: int
    message: Message
    keys: frozenset[str]


@dataclass(frozen=True)
class Session:
    events: list[Event]
    said: list[Said]
    files: list[FileState]
    digest: str
    unreadable_lines: int = 0


def _own_files(record: Record, located: list[FileState]) -> list[tuple[FileState, Head]]:
    """Keep the located files that really belong to this session. Raise if none does."""
    header = record.header
    known = {header.transcript_path, *(state[0] for state in record.analysis.files)}
    own, problem = [], None
    for state in located:
        try:
            head = read_head(Path(state[0]), header.source)
        except ScaError as error:
            if error.code == "transcript_busy":
                raise
            problem = error
            continue
        here = state[0] in known or ids.canonical(head.workspace) == header.workspace
        if here and (head.host, head.session_id) == (header.source, header.session_id):
            own.append((state, head))
        elif state[0] in known:
            message = f"{state[0]} now holds session {head.session_id}, not {header.session_id}."
            problem = ScaError("record_identity_mismatch", message, "Register that file afresh.")
    if own:
        return own
    raise problem or ScaError(
        "transcript_missing",
        f"No file of this session is left. It was at {header.transcript_path}.",
        f"If you have a copy, register it. Else run `sca forget {record.id[:12]}`.",
    )


def read_session(record: Record, located: list[FileState], withheld: Withheld = NOTHING) -> Session:
    try:
        return _without(withheld, _read(record, located, withheld))
    except ScaError as error:
        # A file that its host is rewriting may be empty or cut short for a moment.
        present = stamps_of(record.header.source, (state[0] for state in located))
        if error.code != "transcript_missing" and not set(present) <= set(located):
            raise transcript_busy(f"{error.message} It changed while it was read.") from None
        raise


def _without(withheld: Withheld, session: Session) -> Session:
    """Cut the withheld parts out of a session. The remaining messages keep their keys."""
    if not (cut := withheld.indexes(session.events, {e.index: e.keys for e in session.said})):
        return session
    events, moved = cut_out(session.events, cut)
    said = [replace(each, index=moved[each.index]) for each in session.said if each.index in moved]
    return replace(session, events=events, said=said)


def withheld_lines(path: Path, host: str, withheld: Withheld) -> Callable[[int], bool]:
    """Return a predicate: is this line number in a part that `read_session` removes?"""
    head = read_head(path, host)
    events = withheld.read(path, head, ReadOptions("evidence", _MESSAGE_CHARS)).events
    said = _said(head, events, now())
    cut = withheld.indexes(events, {each.index: each.keys for each in said})
    lines = [event.line for event in events]
    return lambda line: max(bisect_right(lines, line) - 1, 0) in cut


def _read(record: Record, located: list[FileState], withheld: Withheld) -> Session:
    own = _own_files(record, located)
    digest = hashlib.sha256()
    options = ReadOptions("evidence", _MESSAGE_CHARS, digest.update)
    transcripts: list[Transcript] = []
    histories: dict[str, Path] = {}
    by_name: dict[str, list[Event]] = {}
    for state, head in own:
        path = Path(state[0])
        name = path.name.partition(".")[0]
        # Skip a same-named file from another host folder, which may belong to another account.
        if histories.setdefault(name, path.parent.parent) != path.parent.parent:
            continue
        transcripts.append(withheld.read(path, head, options))
        # A second file of the same name is a copy that may have been continued: add what is new.
        earlier = by_name.setdefault(name, [])
        earlier += _beyond(earlier, transcripts[-1].events) if earlier else transcripts[-1].events
    if problem := format_problem(transcripts):
        raise problem
    events = [event for part in by_name.values() for event in part]
    files = [state for state, _ in own]
    written = min(max(state[2] for state in files) / 1e9, time.time())
    modified = datetime.fromtimestamp(written, UTC)
    lost = sum(transcript.unreadable_lines for transcript in transcripts)
    return Session(events, _said(own[0][1], events, modified), files, digest.hexdigest(), lost)


def _beyond(earlier: list[Event], events: list[Event]) -> list[Event]:
    """The messages that `earlier` lacks, each with the agent's turns before and after it."""
    unmatched = Counter((e.key, e.text) for e in earlier if e.kind == "user_text")
    kept: list[Event] = []
    turn: list[Event] = []
    is_new = False
    for event in events:
        if event.kind != "user_text":
            (kept if is_new else turn).append(event)
            continue
        unmatched[event.key, event.text] -= 1
        if is_new := unmatched[event.key, event.text] < 0:
            kept += [*turn, event]
        turn = []
    return kept


def _moment(text: str | None, otherwise: datetime) -> datetime:
    try:
        moment = datetime.fromisoformat(text or "")
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return otherwise
    if not 2000 <= moment.year < 3000:
        return otherwise
    # Clamp future times (from a wrong clock) to now. Otherwise the message would be dated after the
    # rule made from it, and so count as a repeat of that rule.
    return moment if moment < now() + _CLOCK_SKEW else now()


def _said(head: Head, events: list[Event], modified: datetime) -> list[Said]:
    said: dict[str, Said] = {}
    occurrences: Counter[str] = Counter()
    for index, event in enumerate(events):
        if event.kind != "user_text":
            continue
        text = ids.digest((event.wrapped or event.text).encode())
        occurrences[text] += 1
        # Key a message by the host's id, if any, and also by its text, which older records may use.
        # A forked session uses its parent's id, so a copied message has the original's key.
        by_text = head.parent_id or head.session_id, text, occurrences[text]
        names: list[object] = [event.key, by_text] if event.key else [by_text]
        identity = ids.digest_of(names[0])
        if len(event.text) >= _TEMPLATE_CHARS and identity not in said:
            # The same long text in another session gets the same key, and so counts only once.
            occurrences[event.text] += 1
            names.insert(0, ("text", event.text, occurrences[event.text]))
        keys = [ids.digest_of(name)[:_KEY_DIGITS] for name in names]
        message = Message(key=keys[0], at=_moment(event.at, modified))
        said.setdefault(identity, Said(index, message, frozenset(keys)))
    return list(said.values())

"""Reads what a recap needs of a session: the human's messages, masked and cut."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from hosts.base.errors import ScaError
from hosts.base.events import CUT, Event
from hosts.reading.side_by_side import side_by_side
from pipeline.analysis.prepare import Preparer
from pipeline.base.paths import folder_around
from pipeline.base.secrets import mask
from pipeline.base.text import folded
from pipeline.sessions.session import Session
from pipeline.storage.entries import Entry
from pipeline.storage.records import Message, stamp_of

_START_CHARS = 350
_END_CHARS = 150
"""Keep the end of a message too, since a reminder often follows a long request."""
_REPLY_CHARS = 300


@dataclass(frozen=True)
class Remark:
    """One human message."""

    record_id: str
    message: Message
    keys: frozenset[str]
    """Every key that a copy of it may be known by."""
    text: str
    reply: str
    """The end of the agent's reply before it. This is kept as evidence, and never sent."""
    folder: str = ""
    """The deepest folder that contains all the files edited in the turn before the message."""


@dataclass(frozen=True)
class SessionRemarks:
    record_id: str
    remarks: list[Remark]
    files_stamp: int


def shortened(text: str) -> str:
    if len(text) <= _START_CHARS + _END_CHARS + len(CUT):
        return text
    return text[:_START_CHARS].rstrip() + CUT + text[-_END_CHARS:].lstrip()


def _turn_before(events: list[Event], index: int) -> Iterator[Event]:
    backwards = (events[place] for place in range(index - 1, -1, -1))
    return takewhile(lambda event: event.kind != "user_text", backwards)


def _reply_before(events: list[Event], index: int) -> str:
    reply = next((e.text for e in _turn_before(events, index) if e.kind == "assistant_text"), "")
    # Masking comes first: a secret that is cut in two no longer matches its pattern.
    text = folded(mask(reply))
    return text if len(text) <= _REPLY_CHARS else CUT.lstrip() + text[-_REPLY_CHARS:]


@dataclass(frozen=True)
class _Job:
    record_id: str
    reading: Callable[[], Session] | ScaError
    size: int = 0


def _read(job: _Job) -> SessionRemarks | ScaError:
    if isinstance(job.reading, ScaError):
        return job.reading
    try:
        session = job.reading()
    except ScaError as error:
        return error
    remarks = [
        Remark(
            job.record_id,
            said.message,
            said.keys,
            shortened(mask(session.events[said.index].text).strip()),
            _reply_before(session.events, said.index),
            folder_around(mask(e.path) for e in _turn_before(session.events, said.index) if e.path),
        )
        for said in session.said
    ]
    return SessionRemarks(job.record_id, remarks, stamp_of(session.files))


def read_remarks(
    preparer: Preparer, entries: Sequence[Entry]
) -> Iterator[SessionRemarks | ScaError]:
    """For each entry in turn: its messages, or why they cannot be read."""

    def job_for(entry: Entry) -> _Job:
        try:
            record = preparer.catalog.record(entry.id)
            files = preparer.locate(record)
        except ScaError as error:
            return _Job(entry.id, error)
        return _Job(entry.id, preparer.reading(record, files), sum(file[1] for file in files))

    return side_by_side(_read, list(map(job_for, entries)), lambda job: job.size)

"""Reads what a recap needs of a session: the human's messages, masked and cut."""

from dataclasses import dataclass

from hosts.errors import ScaError
from hosts.events import CUT, Event
from pipeline.base.secrets import mask
from pipeline.base.text import folded
from pipeline.sessions.session import read_session
from pipeline.storage.records import FileState, Message, Record, stamp_of

_START_CHARS = 350
_END_CHARS = 150
"""A reminder often comes last, after a long request."""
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


@dataclass(frozen=True)
class SessionRemarks:
    record_id: str
    remarks: list[Remark]
    files_stamp: int


def _cut(text: str) -> str:
    if len(text) <= _START_CHARS + _END_CHARS + len(CUT):
        return text
    return text[:_START_CHARS].rstrip() + CUT + text[-_END_CHARS:].lstrip()


def _reply_before(events: list[Event], index: int) -> str:
    for place in range(index - 1, -1, -1):
        if events[place].kind == "user_text":
            break
        if events[place].kind == "assistant_text":
            # Masking comes first: a secret that is cut in two no longer matches its pattern.
            text = folded(mask(events[place].text))
            return text if len(text) <= _REPLY_CHARS else CUT.lstrip() + text[-_REPLY_CHARS:]
    return ""


def _read(located: tuple[Record, list[FileState]]) -> SessionRemarks | ScaError:
    record, files = located
    try:
        session = read_session(record, files)
    except ScaError as error:
        return error
    remarks = [
        Remark(
            record.id,
            said.message,
            said.keys,
            _cut(mask(session.events[said.index].text).strip()),
            _reply_before(session.events, said.index),
        )
        for said in session.said
    ]
    return SessionRemarks(record.id, remarks, stamp_of(session.files))

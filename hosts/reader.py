"""What the hosts' readers share: decoding rows, and collecting the events of one file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import ClassVar, Generic, TypeVar

import msgspec

from hosts.events import Event, EventKind, Head, Transcript, clip
from hosts.torn import whole_rows

T = TypeVar("T")
Line = tuple[int, bytes]
Timestamp = str | float | None
"""ISO text, or seconds or milliseconds since 1970."""

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
STEP_CHARS = 1200
"""How much is kept of a call, an edit or a failure: well over what a packet shows."""
REPLY_CHARS = 6000
OUTLINE = 0
"""As `call_chars`, this says that only messages and the paths and outcomes of edits are wanted."""

_HALF_PAIR = re.compile(
    r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE | re.ASCII
)


def decode(decoder: msgspec.json.Decoder[T], data: bytes | str | msgspec.Raw) -> T:
    """Decode JSON that JavaScript wrote: it leaves half a surrogate pair where it cuts a string."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        text = data if isinstance(data, str) else str(data, "utf-8-sig")
        return decoder.decode(_HALF_PAIR.sub(lambda found: found[1] or r"\ufffd", text))


def decode_or_none(decoder: msgspec.json.Decoder[T], data: bytes | str | msgspec.Raw) -> T | None:
    """Decode a part whose shape varies with the tool or the version."""
    try:
        return decode(decoder, data)
    except UNREADABLE:
        return None


def _iso(at: Timestamp) -> str | None:
    if at is None or isinstance(at, str):
        return at
    # As seconds, this number is after the year 5000. As milliseconds, it is in 1973.
    seconds = at / 1000 if at > 1e11 else at
    return datetime.fromtimestamp(seconds, UTC).isoformat() if 0 < seconds < 1e11 else None


def change(removed: str, added: str) -> str:
    """Show an edit as `- old` and `+ new`, without the lines that both sides start with."""
    old, new = clip(removed, STEP_CHARS).split("\n"), clip(added, STEP_CHARS).split("\n")
    while len(old) > 1 and len(new) > 1 and old[0] == new[0]:
        del old[0], new[0]
    sides = (("- ", "\n".join(old)), ("+ ", "\n".join(new)))
    return "\n".join(sign + text for sign, text in sides if text)


class Reader(ABC, Generic[T]):
    """Turns one file's rows into events. A host says how to decode a row and what it means."""

    decoder: ClassVar[msgspec.json.Decoder]  # type: ignore[type-arg]

    def __init__(self, head: Head, message_chars: int, call_chars: int = STEP_CHARS) -> None:
        self.head = head
        self.message_chars = message_chars
        self.outline = call_chars == OUTLINE
        self.call_chars = call_chars or STEP_CHARS
        self.skimming = False
        """A reader may now leave out what an outline does not need. Until the first prompt it may
        not, since the agent's events in a session with no prompt show that the format has moved."""
        self.events: list[Event] = []
        self.prompted = False
        self.line = 0
        self.folder = head.workspace
        """The working directory. A host's reader changes it when a row says that it has moved."""

    @abstractmethod
    def take(self, row: T) -> None:
        """Add the events of one row."""

    @abstractmethod
    def is_read(self, line: bytes) -> bool:
        """Is this a type of row that holds events? Other types may have any shape."""

    def finish(self) -> list[Event]:
        return self.events

    def read(self, lines: Iterable[Line]) -> Transcript:
        unreadable = 0
        decode_row, take = self.decoder.decode, self.take
        for self.line, line in lines:
            try:
                take(decode_row(line))
            except UNREADABLE:
                unreadable += not self._take_odd_line(line)
        return Transcript(self.head, self.finish(), self.line, unreadable, self.prompted)

    def _take_odd_line(self, line: bytes) -> bool:
        """Try harder on a line that did not decode. Return whether nothing on it was lost."""
        try:
            self.take(decode(self.decoder, line))
        except msgspec.ValidationError:
            return not self.is_read(line) or self._take_whole_rows(line)
        except UNREADABLE:
            return self._take_whole_rows(line)
        return True

    def _take_whole_rows(self, line: bytes) -> bool:
        """Read the rows that share a damaged line. Return whether that was all of it."""
        rows, lost = whole_rows(line)
        for row in rows:
            try:
                self.take(decode(self.decoder, row))
            except UNREADABLE:
                lost = True
        return not lost

    def add(self, kind: EventKind, text: str, limit: int = STEP_CHARS) -> Event:
        event = Event(kind, self.line, text if len(text) <= limit else clip(text, limit))
        event.folder = self.folder
        self.events.append(event)
        return event

    def add_message(
        self, text: str, key: str | None, at: Timestamp, note: str = "", wrapped: str = ""
    ) -> Event:
        """Add what the human typed. `wrapped` is that text with an app's wrapper around it."""
        self.prompted = True
        self.skimming = self.outline
        event = self.add("user_text", text, self.message_chars)
        event.key = key
        event.at = _iso(at)
        if wrapped and wrapped != text:
            event.wrapped = clip(wrapped, self.message_chars)
        event.note = clip(note, STEP_CHARS) or None
        return event

    def add_edit(self, path: str, text: str) -> Event:
        event = self.add("file_edit", text)
        event.path = clip(path, STEP_CHARS)
        return event

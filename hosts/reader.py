"""What the hosts' readers share: decoding rows, and collecting the events of one file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Generic, TypeVar

import msgspec

from hosts.events import Event, EventKind, Head, Transcript, clip

T = TypeVar("T")
Line = tuple[int, bytes]

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
STEP_CHARS = 1200
"""How much is kept of a call, an edit or a failure: well over what a packet shows."""
REPLY_CHARS = 6000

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


def change(removed: str, added: str) -> str:
    """An edit in two lines. The lines that both sides start with only locate it."""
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
        self.call_chars = call_chars
        self.events: list[Event] = []
        self.prompted = False
        self.line = 0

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
        decoder, take = self.decoder, self.take
        for self.line, line in lines:
            try:
                take(decode(decoder, line))
            except msgspec.ValidationError:
                unreadable += self.is_read(line)
            except UNREADABLE:
                unreadable += 1
        return Transcript(self.head, self.finish(), self.line, unreadable, self.prompted)

    def add(self, kind: EventKind, text: str, limit: int = STEP_CHARS) -> Event:
        event = Event(kind, self.line, text if len(text) <= limit else clip(text, limit))
        self.events.append(event)
        return event

    def add_message(self, text: str, key: str | None, at: str | None, note: str = "") -> Event:
        self.prompted = True
        event = self.add("user_text", text, self.message_chars)
        event.key = key
        event.at = at
        event.note = clip(note, STEP_CHARS) or None
        return event

    def add_edit(self, path: str, text: str) -> Event:
        event = self.add("file_edit", text)
        event.path = clip(path, STEP_CHARS)
        return event

"""The base class of the hosts' readers, which turn one session's rows into events."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import msgspec

from hosts.base.calls import ToolCall, native
from hosts.base.events import (
    REFUSAL_NOTE,
    RUN,
    Boundary,
    Event,
    EventKind,
    Head,
    PastCall,
    ReadOptions,
    Transcript,
    clip,
)
from hosts.base.hook_events import MARK, typed_answer
from hosts.reading.lines import Line, check_compressed, read_lines
from hosts.reading.rows import UNREADABLE, decode, decode_or_none
from hosts.reading.tool_calls import Tools
from hosts.reading.torn import whole_rows

T = TypeVar("T")
_ANY = msgspec.json.Decoder()
Timestamp = str | float | None
"""ISO text, or seconds or milliseconds since 1970."""

STEP_CHARS = 1200
"""Characters kept of a call, edit or failure: well over what is later sent to the model."""
REPLY_CHARS = 6000


def _iso(at: Timestamp) -> str | None:
    if at is None or isinstance(at, str):
        return at
    # Above 1e11 it must be milliseconds: 1e11 seconds is after the year 5000, 1e11 ms is in 1973.
    seconds = at / 1000 if at > 1e11 else at
    return datetime.fromtimestamp(seconds, UTC).isoformat() if 0 < seconds < 1e11 else None


class Reader(ABC, Generic[T]):
    """A host's subclass says how to decode a row, and what it means."""

    decoder: ClassVar[msgspec.json.Decoder]  # type: ignore[type-arg]
    tools: ClassVar[Tools]
    resolves_paths = True
    """True to report an edit's path as absolute, False to report it as the call wrote it."""

    def __init__(self, head: Head, options: ReadOptions) -> None:
        self.head = head
        self.options = options
        self.keeps_calls = options.detail == "calls"
        self.skimming = False
        """Whether the agent's replies can be skipped from here on.

        An `outline` read keeps them until the first prompt, because `format_problem` uses replies
        without any prompt to detect a changed transcript format.
        """
        self.events: list[Event] = []
        self.open_calls: dict[str, list[Event]] = {}
        """The events of each call that has no result yet. A patch has one for each file."""
        self.prompted = False
        # A subclass keeps these up to date with the row that it is reading.
        self.line = 0
        self.folder = head.workspace
        self.at: Timestamp = None
        self.reply_id = ""
        self.branch: str | None = None

    @abstractmethod
    def take(self, row: T) -> None:
        """Add the events of one row."""

    @abstractmethod
    def is_read(self, line: bytes) -> bool:
        """Whether this line's row type is one that sca reads. If not, a decode error is ignored."""

    def read_file(self, path: Path) -> Transcript:
        check_compressed(path)
        return self.read(read_lines(path, self.options.observe))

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
        """Retry a line that failed to decode, with repairs. Return True if nothing was lost."""
        try:
            self.take(decode(self.decoder, line))
        except msgspec.ValidationError:
            return not self.is_read(line) or self._take_whole_rows(line)
        except UNREADABLE:
            return self._take_whole_rows(line)
        return True

    def _take_whole_rows(self, line: bytes) -> bool:
        """Read the complete rows on a damaged line. Return True if nothing was lost."""
        rows, lost = whole_rows(line)
        for row in rows:
            try:
                self.take(decode(self.decoder, row))
            except UNREADABLE:
                lost = True
        return not lost

    def add(self, kind: EventKind | Boundary, text: str, limit: int = STEP_CHARS) -> Event:
        event = Event(kind, self.line, text if len(text) <= limit else clip(text, limit))
        event.folder = self.folder
        if self.keeps_calls:
            event.at = _iso(self.at)
        self.events.append(event)
        return event

    def mark(self, boundary: Boundary, text: str = "") -> None:
        if self.keeps_calls:
            self.add(boundary, text, sys.maxsize)

    def add_message(
        self, text: str, key: str | None, at: Timestamp, note: str = "", wrapped: str = ""
    ) -> Event:
        """Add what the human typed. `wrapped` is that text with an app's wrapper around it."""
        self.prompted = True
        if text.startswith(MARK) or typed_answer(text):
            # Skip sca's hook output, which some hosts store as a user message, and commands to sca
            # such as `sca yes`.
            if text.startswith(MARK):
                self.mark("finish", text)
            return Event("user_text", self.line, text)
        self.skimming = self.options.detail == "outline"
        event = self.add("user_text", text, self.options.message_chars)
        event.key = key
        event.at = _iso(at)
        if wrapped and wrapped != text:
            event.wrapped = clip(wrapped, self.options.message_chars)
        event.note = clip(note, STEP_CHARS) or None
        return event

    def wants(self, tool: str) -> bool:
        """Whether the calls of this tool must be read."""
        is_edit = tool in self.tools.edits or tool in self.tools.patches
        return is_edit or not self.skimming

    def add_call(self, tool: str, arguments: msgspec.Raw, call_id: str = "") -> list[Event]:
        """Add and return a call's events. With a `call_id`, track them in `open_calls`."""
        events = []
        if self.wants(tool):
            call = self.tools.read(tool, decode_or_none(_ANY, arguments), self.folder)
            if not (call.command or call.edits or call.subject or self.skimming):
                call = call._replace(subject=bytes(arguments).decode(errors="replace"))
            events = self.add_events_of(call, tool, call_id)
        if call_id:
            self.open_calls[call_id] = events
        return events

    def add_events_of(self, call: ToolCall, tool: str = "", call_id: str = "") -> list[Event]:
        """Add an event for each file that a call edits, or else one for the call."""
        events = []
        for edit in {edit.path: edit for edit in call.edits}.values():
            events.append(self.add("file_edit", ""))
            path = edit.named if edit.named and not self.resolves_paths else native(edit.path)
            events[-1].path = clip(path, STEP_CHARS)
        if not events:
            text = RUN + call.command if call.command else f"{tool} {call.subject}"
            events.append(self.add("tool_call", text))
            events[0].folder = native(call.cwd) if self.folder else None
        if self.keeps_calls and (call.command or call.edits or call.uses):
            events[0].past = PastCall(call, call_id, self.reply_id or call_id, self.branch)
        return events

    def settle(self, call_id: str, failure: str | None = None) -> None:
        """Note that a call has ended. `failure` is its output, if it failed."""
        for event in self.open_calls.pop(call_id, ()):
            event.succeeded = failure is None
        if failure is not None:
            self.add_failure(failure)

    def add_failure(self, output: str) -> None:
        """Add a failed call's output. `detail="calls"` keeps all of it, for a guard's refusal."""
        self.add("tool_result", output, sys.maxsize if self.keeps_calls else STEP_CHARS)

    def stop(self, call_id: str) -> None:
        """Note that the human refused a call, or cut it short."""
        for event in self.open_calls.pop(call_id, ()):
            event.succeeded, event.stopped = False, True

    def refused(self, reason: str = "", key: str | None = None, at: Timestamp = None) -> None:
        """Add the human's refusal of a call, and the reason that they typed."""
        self.add("approval", "The user refused the call.")
        if reason and self.head.kind != "subagent":
            self.add_message(reason, key, at, REFUSAL_NOTE)

    def interrupt(self) -> None:
        """Note that the human stopped the turn, with any calls that were still open."""
        for events in self.open_calls.values():
            for event in events:
                event.stopped = True
        self.add("interrupt", "The user interrupted the agent.")

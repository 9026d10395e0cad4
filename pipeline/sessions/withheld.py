"""Removes excluded and forgotten parts of a session on reading, so no model is sent them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from hosts.base.calls import full_path
from hosts.base.events import Event, Head, ReadOptions, Transcript
from hosts.transcripts import read_transcript
from pipeline.base import ids
from pipeline.sessions.exclusion import Exclusion
from pipeline.sessions.mentions import Mentions
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.projects.places import place_of
from pipeline.storage.root import Root

GAP = "[The user keeps this part of the session private.]"


@dataclass(frozen=True)
class Withheld:
    exclude: Sequence[str] = ()
    """Globs of the excluded folders. Nothing said or done in them may be sent to a model."""
    message_keys: frozenset[str] = frozenset()
    """The keys of the messages of forgotten sessions. A fork may hold copies of them."""

    def __bool__(self) -> bool:
        return bool(self.exclude or self.message_keys)

    def read(self, path: Path, head: Head, options: ReadOptions) -> Transcript:
        """Read a transcript, and add an event for each row that names an excluded path.

        Normal events omit tool output, which may be the only sign that a search read such a path.
        """
        if not self.exclude:
            return read_transcript(path, head, options)
        mentions, numbers = Mentions(Exclusion(self.exclude).globs), count(1)
        named: dict[int, list[str]] = {}

        def look_at(row: bytes) -> None:
            if options.observe:
                options.observe(row)
            number = next(numbers)
            if paths := mentions.in_row(row):
                named[number] = paths

        transcript = read_transcript(path, head, options._replace(observe=look_at))
        events, is_excluded = transcript.events, self.folder_test()
        lines = [event.line for event in events]
        for line, words in reversed(named.items()):
            place = bisect_right(lines, line)
            folder = (place and events[place - 1].folder) or head.workspace
            if found := next(filter(is_excluded, (full_path(w, folder) for w in words)), None):
                events.insert(place, Event("tool_result", line, "", path=found))
        return transcript

    def indexes(self, events: Sequence[Event], keys: Mapping[int, frozenset[str]]) -> set[int]:
        """Return the indexes of the events to remove. `keys` has each message's keys, by index.

        An agent's turn is removed whole, since its reply may describe the private part.
        """
        if not self:
            return set()
        is_excluded, mentions = self.folder_test(), Mentions(Exclusion(self.exclude).globs)
        by_name = {events[index].key: each for index, each in keys.items() if events[index].key}

        def touches_excluded(event: Event) -> bool:
            if not self.exclude:
                return False
            # The text of an edit is a file's content, and not something that the agent looked at.
            text = "" if event.path else event.text
            named = mentions.in_text(text, event.folder or "/", event.kind == "tool_call")
            return any(map(is_excluded, (event.folder, event.path, *named)))

        def is_private(index: int) -> bool:
            # If the host wrote a message twice, only the first is in `keys`, so look up its id.
            own = keys.get(index) or by_name.get(events[index].key or "", frozenset())
            # Codex may name a turn's folder only after the message that starts the turn.
            folders = (event.folder for event in events[index + 1 : index + 2])
            is_there = touches_excluded(events[index]) or any(map(is_excluded, folders))
            return is_there or not self.message_keys.isdisjoint(own)

        cut: set[int] = set()
        first = min(keys, default=None)
        for message, steps in _turns(events):
            about = first if message is None else message
            private = about is not None and is_private(about)
            if private and message is not None:
                cut.add(message)
            if private or any(touches_excluded(events[index]) for index in steps):
                cut.update(steps)
        return cut

    def folder_test(self) -> Callable[[str | None], bool]:
        """Return a predicate: is a folder, its real path or its main checkout excluded?"""
        exclusion = Exclusion(self.exclude)

        @cache
        def is_excluded(folder: str | None) -> bool:
            if not (folder and self.exclude):
                return False
            real = ids.canonical(folder)
            return exclusion.covers(folder, real, place_of(real).path)

        return is_excluded


NOTHING = Withheld()


def withheld_in(root: Root, exclude: Sequence[str]) -> Withheld:
    """Return what must be withheld, by the `exclude` setting and by `sca forget`."""
    return Withheld(tuple(exclude), load_forgotten(root).message_keys)


def cut_out(events: Sequence[Event], cut: set[int]) -> tuple[list[Event], dict[int, int]]:
    """Replace each run of `cut` events with a GAP event. Also map old indexes to new ones."""
    kept: list[Event] = []
    moved: dict[int, int] = {}
    for index, event in enumerate(events):
        after_gap = index - 1 in cut
        if index not in cut:
            moved[index] = len(kept)
            # Drop the note after a gap: it may quote a question from the removed turn.
            kept.append(replace(event, note=None) if after_gap else event)
        elif not after_gap:
            kept.append(Event("assistant_text", event.line, GAP))
    return kept, moved


def _turns(events: Sequence[Event]) -> Iterator[tuple[int | None, range]]:
    """Yield (message index, indexes of the agent's events after it) for each turn.

    The first pair has None as its message, and covers the events before any message.
    """
    message, start = None, 0
    for index, event in enumerate(events):
        if event.kind == "user_text":
            yield message, range(start, index)
            message, start = index, index + 1
    yield message, range(start, len(events))

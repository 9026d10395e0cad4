"""What is cut out of a session as it is read, so that no kind of packet can hold it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from hosts.events import Event
from pipeline.base import ids
from pipeline.base.paths import parents
from pipeline.sessions.exclusion import Exclusion
from pipeline.storage.projects.places import place_of

GAP = "[The user keeps this part of the session private.]"


@dataclass(frozen=True)
class Withheld:
    exclude: Sequence[str] = ()
    """Globs of the folders in which nothing said or done may be sent."""
    message_keys: frozenset[str] = frozenset()
    """Of the messages of forgotten sessions, which a fork has copied."""

    def indexes(self, events: Sequence[Event], keys: Mapping[int, frozenset[str]]) -> set[int]:
        """The events to cut out. `keys` has the keys of each human message, by its index.

        An agent's turn goes whole, since its reply tells what it saw and did.
        """
        if not (self.exclude or self.message_keys):
            return set()
        is_excluded = self._folder_test()

        by_name = {events[index].key: each for index, each in keys.items() if events[index].key}

        def is_private(index: int) -> bool:
            # A row that the host wrote twice has its keys only at its first place.
            own = keys.get(index) or by_name.get(events[index].key, ())
            # Codex may name a turn's folder only after the message that starts the turn.
            folders = (event.folder for event in events[index : index + 2])
            return not self.message_keys.isdisjoint(own) or any(map(is_excluded, folders))

        cut: set[int] = set()
        first = min(keys, default=None)
        for message, steps in _turns(events):
            about = first if message is None else message
            places = (place for index in steps for place in _folders_of(events[index]))
            private = about is not None and is_private(about)
            if private and message is not None:
                cut.add(message)
            if private or any(map(is_excluded, places)):
                cut.update(steps)
        return cut

    def _folder_test(self) -> Callable[[str | None], bool]:
        exclusion = Exclusion(self.exclude)

        @cache
        def is_excluded(folder: str | None) -> bool:
            if not (folder and self.exclude):
                return False
            real = ids.canonical(folder)
            return exclusion.covers(folder, real, place_of(real).path)

        return is_excluded


def _turns(events: Sequence[Event]) -> Iterator[tuple[int | None, range]]:
    """Each human message with the agent's steps after it. None has those before any message."""
    message, start = None, 0
    for index, event in enumerate(events):
        if event.kind == "user_text":
            yield message, range(start, index)
            message, start = index, index + 1
    yield message, range(start, len(events))


def _folders_of(event: Event) -> tuple[str | None, str | None]:
    """Where the agent was, and where the file is that it edited."""
    return event.folder, next(parents(event.path or ""), None)

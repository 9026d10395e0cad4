"""Messages typed while the agent was working.

Most versions also write such a message as a user row or an attachment. Some leave only an
`enqueue` row and, once it is delivered, a `remove`. So each one is held as a provisional event.
"""

from collections import deque

from hosts.events import Event


class Queue:
    def __init__(self) -> None:
        self._waiting: deque[Event | None] = deque()
        self._removed: dict[str, Event] = {}
        self._unsent: set[int] = set()

    def enqueue(self, message: Event | None) -> None:
        """None holds the place of an entry that no human typed."""
        self._waiting.append(message)
        if message:
            self._unsent.add(message.line)

    def dequeue(self) -> None:
        if self._waiting:
            self._waiting.popleft()

    def remove(self, text: str | None) -> None:
        """Newer versions say which entry was delivered; in older ones it is the first."""
        matches = (
            place
            for place, entry in enumerate(self._waiting)
            if text is None or text == (entry.text if entry else "")
        )
        place = next(matches, None)
        if place is None:
            return
        message = self._waiting[place]
        del self._waiting[place]
        if message:
            self._unsent.discard(message.line)
            self._removed[message.text] = message

    def take_back(self) -> None:
        self._waiting.clear()

    def written(self, text: str, since: int) -> None:
        """The message has a row of its own, which stands in for the provisional event.

        One that was typed before line `since` and delivered is another message in the same words.
        """
        removed = self._removed.pop(text, None)
        if removed and removed.line > since:
            self._unsent.add(removed.line)
            return
        for place, entry in enumerate(self._waiting):
            if entry and entry.text == text:
                self._waiting[place] = None
                return

    def settle(self, events: list[Event]) -> list[Event]:
        return [event for event in events if event.line not in self._unsent]

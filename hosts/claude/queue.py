"""Tracks the messages that the user typed while the agent was working.

Most versions later write such a message as a user row or an attachment. Some write only `enqueue`
and `remove` rows. So each gets a provisional event, dropped if it is unsent or written again.
"""

from collections import deque

from hosts.base.events import Event


class Queue:
    def __init__(self) -> None:
        self._waiting: deque[Event | None] = deque()
        self._removed: dict[str, Event] = {}
        self._unsent: set[int] = set()
        self._guessed: dict[str, Event] = {}
        """Messages assumed delivered by a `remove` with no text, though not first in the queue."""
        self._dequeued_at = 0

    def enqueue(self, message: Event | None) -> None:
        """Add an entry to the queue. None stands for one that no human typed."""
        if not self._waiting:
            self._guessed.clear()
        self._waiting.append(message)
        if message:
            self._unsent.add(message.line)

    def dequeue(self, line: int = 0) -> None:
        self._dequeued_at = line
        if self._waiting:
            self._waiting.popleft()

    def remove(self, text: str | None) -> None:
        """Mark an entry as delivered. Newer versions give its text.

        Older ones give none, and may deliver a typed message ahead of a background task's report.
        So the first typed message is taken as delivered, until a later row shows otherwise.
        """
        texts = [entry.text if entry else "" for entry in self._waiting]
        if text is None:
            text = next(filter(None, texts), "")
            guessed = texts[:1] != [text]
        else:
            guessed = False
        if text not in texts:
            return
        place = texts.index(text)
        message = self._waiting[place]
        del self._waiting[place]
        if message:
            self._unsent.discard(message.line)
            self._removed[text] = message
            if guessed:
                self._guessed[text] = message

    def take_back(self, text: str = "") -> None:
        """Empty the queue, because the user moved its messages back to the input box unsent."""
        if message := self._guessed.pop(text, None):
            self._unsent.add(message.line)
        self._waiting.clear()

    def written(self, text: str, since: int) -> None:
        """Drop the provisional event of a message that now has a row of its own.

        A delivered one queued before line `since` is kept: it is an earlier message with the same
        text.
        """
        removed = self._removed.pop(text, None)
        guessed_wrongly = self._guessed.pop(text, None) and self._dequeued_at > since
        if removed and (removed.line > since or guessed_wrongly):
            self._unsent.add(removed.line)
            return
        for place, entry in enumerate(self._waiting):
            if entry and entry.text == text:
                self._waiting[place] = None
                return

    def settle(self, events: list[Event]) -> list[Event]:
        return [event for event in events if event.line not in self._unsent]

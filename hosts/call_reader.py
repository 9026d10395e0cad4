"""A reader for formats in which a call and its result are two rows, joined by the call's id."""

from hosts.events import Event, Head
from hosts.reader import Reader, T


class CallReader(Reader[T]):
    def __init__(self, head: Head, message_chars: int, call_chars: int) -> None:
        super().__init__(head, message_chars, call_chars)
        self.open_calls: dict[str, list[Event]] = {}
        """The events of each call that has no result yet. A patch has one for each file."""

    def settle(self, call_id: str, failure: str | None = None) -> None:
        """The call has ended. `failure` is its output, if it failed."""
        for event in self.open_calls.pop(call_id, ()):
            event.succeeded = failure is None
        if failure is not None:
            self.add("tool_result", failure)

    def stop(self, call_id: str) -> None:
        """The human refused the call, or cut it short."""
        for event in self.open_calls.pop(call_id, ()):
            event.succeeded, event.stopped = False, True

    def interrupt(self) -> None:
        """The human stopped the turn. Nothing shows how far its open calls had got."""
        for events in self.open_calls.values():
            for event in events:
                event.stopped = True
        self.open_calls.clear()
        self.add("interrupt", "The user interrupted the agent.")

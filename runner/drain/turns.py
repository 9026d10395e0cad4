"""Distributes a drain's queue among its worker threads."""

from heapq import heappop, heappush
from threading import Lock

from pipeline.storage.entries import Entry


class Turns:
    """Hands out the oldest record of any project that no other job is working on."""

    def __init__(self, queue: list[Entry]) -> None:
        self.done = 0
        self._queue = queue
        self._lock = Lock()
        self._places: dict[str, list[int]] = {}
        for place in reversed(range(len(queue))):
            self._places.setdefault(queue[place].project, []).append(place)
        self._ready = sorted(places.pop() for places in self._places.values())

    def next(self, after: Entry | None) -> Entry | None:
        with self._lock:
            if after:
                self.done += 1
                if later := self._places[after.project]:
                    heappush(self._ready, later.pop())
            return self._queue[heappop(self._ready)] if self._ready else None

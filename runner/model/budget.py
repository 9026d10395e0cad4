"""Decides whether another model call may start."""

import threading
import time
from collections import Counter

from hosts.base.errors import ScaError
from hosts.calling.process import stopping
from runner.base.settings import Settings
from runner.model.tally import Tally

_FAILURES_IN_A_ROW = 3


class Limit:
    """A cap on the number of calls, shared among threads.

    `flag` is the option to name in the report when the cap is reached.
    """

    def __init__(self, calls: float, flag: str | None = "--limit") -> None:
        self.flag = flag
        self.left = calls
        self._unsettled = 0
        self._changed = threading.Condition()

    def reserve(self) -> bool:
        """Reserve one call, or return False if none is left. Follow each with `settle`."""
        with self._changed:
            self._changed.wait_for(lambda: self.left > 0 or not self._unsettled)
            has_room = self.left > 0
            self.left -= has_room
            self._unsettled += has_room
            return has_room

    def take(self) -> bool:
        """Use up one call without waiting, or return False if none is left. See `give_back`."""
        with self._changed:
            has_room = self.left > 0
            self.left -= has_room
            return has_room

    def give_back(self) -> None:
        with self._changed:
            self.left += 1
            self._changed.notify_all()

    def settle(self, used: bool) -> None:
        with self._changed:
            self.left += not used
            self._unsettled -= 1
            self._changed.notify_all()


class Budget:
    """The caps on tokens, cost and time. Threads hold `lock` to update the tally's counters."""

    def __init__(self, settings: Settings, tally: Tally) -> None:
        self.lock = threading.RLock()
        self._settings = settings
        self._tally = tally
        self._started = time.monotonic()
        self._failures: Counter[str] = Counter()

    def allows_call(self) -> bool:
        settings, usage = self._settings, self._tally.usage
        for name, spent, cap in (
            ("a signal", int(stopping.is_set()), 1),
            ("--max-tokens", usage.tokens, settings.max_tokens),
            ("--max-cost", usage.cost_usd or 0, settings.max_cost),
            ("--max-time", time.monotonic() - self._started, settings.max_time),
        ):
            if cap is not None and spent >= cap:
                self._tally.stopped_by = name
                return False
        return True

    def note(self, agent: str, succeeded: bool) -> None:
        with self.lock:
            if self._failures[agent] < _FAILURES_IN_A_ROW:
                self._failures[agent] = 0 if succeeded else self._failures[agent] + 1

    def why_stopped(self, agent: str) -> ScaError | None:
        if self._failures[agent] >= _FAILURES_IN_A_ROW:
            message = f"{agent} was stopped after {_FAILURES_IN_A_ROW} failed records in a row."
            return ScaError("agent_stopped", message, "Test it with `sca doctor --live`.")
        return self._tally.agent_errors.get(agent)

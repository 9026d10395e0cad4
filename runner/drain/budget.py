"""Decides whether another model call may start."""

import threading
import time
from collections import Counter

from hosts.agent import Usage
from hosts.errors import ScaError
from hosts.process import stopping
from runner.drain.report import Report
from runner.settings import Settings

_FAILURES_IN_A_ROW = 3


class Budget:
    """Shared by all of a drain's jobs, as is the report, which changes only under `lock`."""

    def __init__(self, settings: Settings, report: Report) -> None:
        self.lock = threading.Condition()
        self._settings = settings
        self._report = report
        self._started = time.monotonic()
        self._packets = 0
        self._unsettled = 0
        self._failures: Counter[str] = Counter()

    def allows_call(self) -> bool:
        settings, usage = self._settings, self._report.usage
        for name, spent, cap in (
            ("a signal", int(stopping.is_set()), 1),
            ("--max-tokens", usage.tokens, settings.max_tokens),
            ("--max-cost", usage.cost_usd or 0, settings.max_cost),
            ("--max-time", time.monotonic() - self._started, settings.max_time),
        ):
            if cap is not None and spent >= cap:
                self._report.stopped_by = name
                return False
        return True

    def take_packet(self) -> bool:
        """Reserve a place under --limit, to be settled once the record has been prepared."""
        with self.lock:
            self.lock.wait_for(lambda: self._packets < self._settings.limit or not self._unsettled)
            if self._packets >= self._settings.limit:
                self._report.stopped_by = self._report.stopped_by or "--limit"
                return False
            allowed = self.allows_call()
            self._packets += allowed
            self._unsettled += allowed
            return allowed

    def settle_packet(self, used: bool) -> None:
        """A record that needs no call gives its place to the next."""
        with self.lock:
            self._packets -= not used
            self._unsettled -= 1
            self.lock.notify_all()

    def spend(self, usage: Usage) -> None:
        with self.lock:
            self._report.model_calls += 1
            self._report.usage += usage

    def note(self, agent: str, succeeded: bool) -> None:
        with self.lock:
            if self._failures[agent] < _FAILURES_IN_A_ROW:
                self._failures[agent] = 0 if succeeded else self._failures[agent] + 1

    def why_stopped(self, agent: str) -> ScaError | None:
        if self._failures[agent] >= _FAILURES_IN_A_ROW:
            message = f"{agent} was stopped after {_FAILURES_IN_A_ROW} failed records in a row."
            return ScaError("agent_stopped", message, "Test it with `sca doctor --live`.")
        return self._report.agent_errors.get(agent)

"""Wraps one drain with the due check, signal handling and the notification afterwards."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from hosts.base.errors import classify
from hosts.calling.process import stopping
from pipeline.storage.root import Root
from runner.base.settings import Settings
from runner.drain import notify
from runner.drain.loop import Drain
from runner.drain.state import State, is_due, load_state, save_state


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """Make a signal end the running agents, so that the drain releases its leases and reports."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: stopping.set()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@dataclass
class Tick:
    drain: Drain
    if_due: bool
    watched: bool = False
    """Someone is looking at the terminal, and needs no notification."""
    news: list[str] = field(default_factory=list)

    def run(self) -> None:
        drain = self.drain
        if self.if_due:
            drain.report.due = is_due(drain.root, drain.settings.cron)
        if drain.report.due:
            drain.run(self._tell)

    def _tell(self, state: State) -> None:
        settings, before = self.drain.settings, state.notified
        self.news = notify.news(self.drain.report, state)
        if self.news and settings.notify and not self.watched:
            delivered = notify.send(self.news, settings.notify_command)
            # If `notify_command` failed, notify again next time. A failed desktop notification is
            # not retried.
            if settings.notify_command and not delivered:
                state.notified = before


def tell_once(root: Root, error: Exception, settings: Settings | None) -> str | None:
    """Notify of an error that stops a scheduled drain. Return the text, or None if sent before."""
    problem, state = classify(error), load_state(root)
    cause, line = f"drain:{problem.code}", f"{problem.message} {problem.next_step}"
    if cause in state.notified:
        return None
    state.notified.append(cause)
    with suppress(OSError):
        save_state(root, state)
    if settings is None or settings.notify:
        notify.send([line], settings.notify_command if settings else None)
    return line

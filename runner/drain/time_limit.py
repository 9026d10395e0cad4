"""Ends a drain that runs too long. It would keep the lock, and launchd and cron have no timeout."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hosts.calling.process import stopping

_GRACE_SECONDS = 5
"""Time to stop the agents and release leases before a forced exit, which loses no saved data."""
_STUCK = (
    b"sca: the drain was stuck at its time limit, and was killed. It may have been waiting for a "
    b"network disk, or on macOS for permission to open Documents, Desktop or Downloads.\n"
)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """At the limit, stop the drain as SIGTERM does. If it still does not end, end the process.

    A thread keeps the time, because no signal handler runs while a system call hangs.
    """
    finished = threading.Event()

    def watch(limit: float) -> None:
        if finished.wait(min(limit, threading.TIMEOUT_MAX)):
            return
        stopping.set()
        if not finished.wait(_GRACE_SECONDS):
            with suppress(OSError):
                os.write(2, _STUCK)
            os._exit(2)

    if seconds is not None:
        threading.Thread(target=watch, args=[seconds], daemon=True).start()
    try:
        yield
    finally:
        finished.set()

"""`schedule run`: the scheduler for a machine that has none, such as a container."""

import time
from collections.abc import Iterator
from datetime import timedelta

from hosts.calling.process import stopping
from pipeline.base.model import now
from pipeline.storage.root import Root
from runner.base.cron import Schedule
from runner.base.homes import history_for
from runner.base.logs import start_logging
from runner.base.settings import load_settings
from runner.drain.loop import Drain
from runner.drain.report import Report
from runner.drain.selection import Selection
from runner.drain.tick import Tick, stopped_by_signals

_RETRY = timedelta(hours=1)


def drain_when_due(
    root: Root, cron: str | None, log_to_stderr: bool
) -> Iterator[Report | Exception]:
    """Drain at each due time until a signal comes. Yield each drain's report, or its error."""
    times = Schedule(load_settings(root, {"cron": cron}).cron)
    start_logging(root, log_to_stderr)
    with stopped_by_signals():
        while not stopping.is_set():
            started = now()
            try:
                settings = load_settings(root, {"cron": cron})
                drain = Drain(root, settings, Selection(history=history_for(settings)))
                Tick(drain, if_due=True).run()
            except Exception as error:
                yield error
            else:
                if drain.report.due:
                    yield drain.report
            # Sleep in short steps and check the clock, since a timer stops while the machine
            # sleeps.
            wake = min(times.next_after(started), started + _RETRY)
            while now() < wake and not stopping.is_set():
                time.sleep(0.5)

"""Where a drain would send the sessions that are queued, for `doctor`."""

from collections import Counter

from hosts.errors import ScaError
from pipeline.sessions.exclusion import included
from pipeline.storage.catalog import Catalog
from runner.drain.selection import is_waiting
from runner.routing import router_for
from runner.settings import Settings

_SESSIONS_TRIED = 200
"""Routing reads a session's transcript, and a backfill may have queued thousands."""


def routes_of_queue(catalog: Catalog, settings: Settings) -> tuple[Counter[str], Counter[str]]:
    """Count the newest queued sessions by destination, and those that must wait by reason."""
    router, destinations, reasons = (
        router_for(catalog.root, settings),
        Counter[str](),
        Counter[str](),
    )
    waiting = included(catalog, filter(is_waiting, catalog.entries()), settings.exclude)
    queue = sorted(waiting, key=lambda entry: -entry.modified)
    for entry in queue[:_SESSIONS_TRIED]:
        try:
            destinations[router.route(entry).destination] += 1
        except ScaError as error:
            reasons[f"{error.message} {error.next_step}"] += 1
    return destinations, reasons

"""Tells a packet which sessions' lessons and which instruction files may go into it."""

from contextlib import suppress

from hosts.errors import ScaError
from hosts.host import BasicHost
from pipeline.analysis.prepare import Origins
from pipeline.storage.entries import Entry
from runner.homes import home_of, homes_of
from runner.routing import Router
from runner.settings import Settings


class RoutedOrigins(Origins):
    def __init__(self, settings: Settings, router: Router) -> None:
        self._settings = settings
        self._router = router
        self._destinations: dict[tuple[object, ...], str] = {}

    def destination(self, entry: Entry) -> str:
        """A session that has to wait gets a destination of its own, which it shares with none."""
        key = entry.id, *entry.files
        if key not in self._destinations:
            self._destinations[key] = entry.id
            with suppress(ScaError, OSError):
                self._destinations[key] = self._router.route(entry).receiver
        return self._destinations[key]

    def host(self, entry: Entry) -> BasicHost | None:
        with suppress(ScaError, KeyError):
            homes = homes_of(self._settings, entry.host)
            return home_of(entry, [state[0] for state in entry.files], homes)
        return None

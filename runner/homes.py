"""The homes that sca reads for each host, and the one that a session came from."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from hosts.access import Routable, must_wait
from hosts.agent import CallFailed, Tuning
from hosts.homes import HostWithHomes
from hosts.host import BasicHost, HasCli
from hosts.registry import HOSTS
from hosts.unread import Unread, unread_history
from pipeline.sessions.history import History
from pipeline.storage.entries import Entry
from pipeline.storage.records import Record
from runner.settings import Settings

Homed = TypeVar("Homed", bound=HostWithHomes)


def homes_of(settings: Settings, name: str) -> list[BasicHost]:
    """The host in the home that the environment selects, then in each of its listed `homes`."""
    host = HOSTS[name]
    found = {host.home().resolve(): host}
    if isinstance(host, HostWithHomes):
        for listed in settings.of_host(name).homes:
            for folder in _matching(Path(listed)):
                found.setdefault(folder.resolve(), host.at(folder))
    return list(found.values())


def _matching(folder: Path) -> list[Path]:
    """A `*` stands for any name, since an app may make a home for each session."""
    if "*" not in str(folder):
        return [folder]
    pattern = glob.escape(str(folder)).replace("[*]", "*")
    return sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207


def not_read(settings: Settings, also_on: str | None = None) -> list[Unread]:
    """History that a drain with these settings passes over. `also_on` is the --host flag."""
    turned_on = {*settings.hosts, *filter(None, [also_on])}
    homes = {host.home().resolve() for name in turned_on for host in homes_of(settings, name)}
    return list(unread_history(turned_on, homes))


def history_for(settings: Settings) -> History:
    """Finds sessions in every home."""

    def listing(name: str) -> Iterator[str]:
        for host in homes_of(settings, name):
            yield from host.transcripts()

    return History(listing)


def home_of(entry: Entry, locators: Sequence[str], homes: list[BasicHost]) -> BasicHost:
    """The host in the home that held a session. `homes` is what `homes_of` gave."""
    host = homes[0]
    if not isinstance(host, HostWithHomes):
        return host
    if entry.home and Path(entry.home).is_dir():
        return host.at(Path(entry.home))
    listed = [each for each in homes if isinstance(each, HostWithHomes)]
    found: dict[Path, BasicHost] = {}
    for locator in locators:
        real = os.path.realpath(locator)
        holders = [each for each in listed if each.holds(locator) or each.holds(real)]
        for holder in holders or _unlisted_home(host, locator, entry):
            found[holder.home()] = holder
    if len(found) > 1:
        raise must_wait(f"Its files lie in several homes: {', '.join(sorted(map(str, found)))}.")
    # A loose file that the user handed over belongs to no home, and the usual login reads it.
    return next(iter(found.values()), host)


def _unlisted_home(host: Homed, locator: str, entry: Entry) -> list[Homed]:
    """The home around a file that was found under another environment, or that a hook queued."""
    around = host.around(locator)
    if around is None or (entry.trigger == "explicit_import" and not around.looks_like_a_home()):
        return []
    if around.home().is_dir():
        return [around]
    # A record that came from another machine names that machine's usual home.
    if around.home().as_posix().endswith(f"/{host.usual_home}"):
        return [host.at_usual()]
    raise must_wait(f"It comes from {around.home()}, which is gone.")


def note_origin(draft: Record) -> None:
    """Note the home and the gateway of a session that is being registered from inside itself."""
    header = draft.header
    host = HOSTS[header.source]
    if header.trigger not in ("session_end", "manual_skill"):
        return
    if isinstance(host, HostWithHomes) and host.holds(header.transcript_path):
        header.home = str(host.home())
        # An agent's tools may be given fewer variables than its hooks are.
        if header.trigger == "session_end" and isinstance(host, HasCli):
            cli = host.cli(Tuning())
            with suppress(CallFailed):
                header.provider = (
                    cli.access(os.environ).describe() if isinstance(cli, Routable) else None
                )

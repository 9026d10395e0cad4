"""Finds each host's homes (data folders such as ~/.claude), and the one a session came from."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hosts.base.access import must_wait
from hosts.base.agent import CallFailed, Tuning
from hosts.base.errors import ScaError
from hosts.base.host import Host
from hosts.registry import HOSTS
from pipeline.sessions.history import History
from pipeline.storage.entries import Entry
from pipeline.storage.records import Record
from runner.base.settings import Settings


def homes_of(settings: Settings, name: str) -> list[Host]:
    """Return one `Host` per data folder: the environment's first, then the `homes` setting's."""
    host = HOSTS[name]
    found = {host.home().resolve(): host}
    for listed in settings.of_host(name).homes:
        for folder in _matching(Path(listed)):
            found.setdefault(folder.resolve(), host.at(folder))
    return list(found.values())


def _matching(folder: Path) -> list[Path]:
    """Expand each `*` in a listed home. Some apps make a new home for each session."""
    if "*" not in str(folder):
        return [folder]
    pattern = glob.escape(str(folder)).replace("[*]", "*")
    return sorted(map(Path, glob.glob(pattern)))  # noqa: PTH207


def not_read(settings: Settings, also_on: str | None = None) -> Iterator[tuple[str, str]]:
    """Yield the host and a notice for each history that a drain does not read.

    `also_on` is the host that --host turns on for this run.
    """
    turned_on = {*settings.hosts, also_on or ""} - {""}
    homes = {host.home().resolve() for name in turned_on for host in homes_of(settings, name)}
    for name, host in HOSTS.items():
        with suppress(OSError, ScaError):
            left = (text for path, text in host.unread_history() if path.resolve() not in homes)
            yield from ((name, notice) for notice in dict.fromkeys(left))
            if name not in turned_on and any(host.transcripts()):
                step = f'Add "{name}" to `hosts` in config.toml, or pass --host {name}.'
                yield name, f"{host.title}'s sessions in {host.home()} are not read. {step}"


def history_for(settings: Settings) -> History:
    """Return a `History` that searches every home of each host."""

    def listing(name: str) -> Iterator[str]:
        for host in homes_of(settings, name):
            yield from host.transcripts()

    return History(listing)


def home_of(entry: Entry, locators: Sequence[str], homes: list[Host]) -> Host:
    """Return the `Host` for the data folder that a session came from.

    `homes` is the result of `homes_of`, and `locators` are the session's transcript paths.
    """
    host = homes[0]
    if entry.home and Path(entry.home).is_dir():
        return host.at(Path(entry.home))
    found: dict[Path, Host] = {}
    for locator in locators:
        real = os.path.realpath(locator)
        holders = [each for each in homes if each.holds(locator) or each.holds(real)]
        for holder in holders or _unlisted_home(host, locator, entry):
            found[holder.home()] = holder
    if len(found) > 1:
        raise must_wait(f"Its files lie in several homes: {', '.join(sorted(map(str, found)))}.")
    # An imported transcript outside every home falls back to the default home and its login.
    return next(iter(found.values()), host)


def _unlisted_home(host: Host, locator: str, entry: Entry) -> list[Host]:
    """Return the home of a transcript that lies in none of the configured homes.

    The list is empty if the file belongs to no home.
    """
    around = host.around(locator)
    if around is None or (entry.trigger == "explicit_import" and not around.looks_like_a_home()):
        return []
    if around.home().is_dir():
        return [around]
    # A record copied from another machine has that machine's default home: use the local one.
    if around.home().as_posix().endswith(f"/{host.usual_home}"):
        return [host.at(Path.home() / host.usual_home)]
    raise must_wait(f"It comes from {around.home()}, which is gone.")


def note_origin(draft: Record) -> None:
    """Store the home and provider on a record that its own session's hook or skill registers."""
    header = draft.header
    host = HOSTS[header.source]
    if header.trigger not in ("session_end", "manual_skill"):
        return
    if host.holds(header.transcript_path):
        header.home = str(host.home())
        # Only a hook is sure to see the session's provider variables. The skill may not.
        if header.trigger == "session_end" and (cli := host.cli(Tuning())):
            with suppress(CallFailed):
                header.provider = cli.access(os.environ).describe()

"""Finds history on this machine that a drain does not read."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hosts.errors import ScaError
from hosts.host import BasicHost, HasUnreadHistory
from hosts.registry import HOSTS


@dataclass(frozen=True)
class Unread:
    host: str
    notice: str
    """Where the history is, and how to have it read."""


def unread_history(turned_on: Collection[str], homes: Collection[Path] = ()) -> Iterator[Unread]:
    """This loads every host's code, so only `doctor` and a dry run call it.

    `homes` are the real paths of the folders that are read.
    """
    for name, host in HOSTS.items():
        if name not in turned_on and _has_sessions(host):
            step = f'Add "{name}" to `hosts` in config.toml, or pass --host {name}.'
            yield Unread(name, f"{host.title}'s sessions in {host.home()} are not read. {step}")
        if isinstance(host, HasUnreadHistory):
            with suppress(OSError):
                left = (text for path, text in host.unread_history() if path.resolve() not in homes)
                yield from (Unread(name, notice) for notice in dict.fromkeys(left))


def _has_sessions(host: BasicHost) -> bool:
    try:
        return any(host.transcripts())
    except ScaError:
        # There is a store of sessions, although it cannot be listed just now.
        return True

"""The homes in which guards can work: those of the hosts that have hooks."""

from typing import NamedTuple

from hosts.homes import HostWithHomes
from hosts.hooks import HasHooks, Hooks
from hosts.registry import HOSTS
from runner.homes import homes_of
from runner.settings import Settings

ONLY_TWO_HOSTS = "Guards and local rules work in Claude Code and Codex only."


class HookHome(NamedTuple):
    host: str
    title: str
    hooks: Hooks
    is_copy: bool
    """It holds only transcripts, so no agent runs there."""


def hook_homes(settings: Settings, only: str | None = None) -> list[HookHome]:
    """Each home of the hosts that are turned on, or of the one that is named."""
    homes = []
    for name in [only] if only else settings.hosts:
        for place, host in enumerate(homes_of(settings, name)):
            is_home = not isinstance(host, HostWithHomes) or host.looks_like_a_home()
            is_copy = place > 0 and not is_home
            if isinstance(host, HasHooks):
                homes.append(HookHome(name, HOSTS[name].title, host.hooks(), is_copy))
    return homes


def hosts_without_hooks(settings: Settings) -> list[str]:
    """The titles of the hosts that are turned on, and that no guard or local rule reaches."""
    return [HOSTS[name].title for name in settings.hosts if not isinstance(HOSTS[name], HasHooks)]


def live_homes(settings: Settings, only: str | None = None) -> list[HookHome]:
    """The homes in which an agent may run."""
    return [home for home in hook_homes(settings, only) if not home.is_copy]

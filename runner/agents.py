"""Makes the agents that the settings name, and gives each call an empty folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hosts.agent import Agent, HostCli
from hosts.command import CommandAgent
from hosts.errors import ScaError
from hosts.host import HasCli
from hosts.registry import HOSTS
from pipeline.storage.root import Root
from runner.settings import Settings, argv_of


def cli_of(name: str, settings: Settings) -> HostCli:
    host = HOSTS[name]
    if not isinstance(host, HasCli):
        message = f"{host.title} has no command-line program that sca can lock down."
        raise ScaError("agent_missing", message, "Name another with --agent or --agent-command.")
    return host.cli(settings.tuning(name))


def choose_agents(settings: Settings) -> dict[str, Agent]:
    """The usual agent for each host that has one. `runner.routing` decides for a given session."""
    if settings.agent_command:
        return dict.fromkeys(HOSTS, CommandAgent(argv_of(settings.agent_command)))
    names = {host: _agent_name(host, settings) for host in HOSTS}
    clis = {name: cli_of(name, settings) for name in names.values() if _has_cli(name)}
    return {host: clis[name] for host, name in names.items() if name in clis}


def host_clis(settings: Settings) -> list[HostCli]:
    """The CLI of each host that is turned on, or is named to analyse one that is."""
    names = {_agent_name(host, settings) for host in settings.hosts}
    return [cli_of(name, settings) for name in sorted(names) if _has_cli(name)]


def _agent_name(host: str, settings: Settings) -> str:
    named = settings.agent_for(host)
    return host if named == "auto" else named


def _has_cli(name: str) -> bool:
    return isinstance(HOSTS[name], HasCli)


@contextmanager
def call_folder(root: Root) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=root.make(root.runtime / "calls")) as name:
        yield Path(name)

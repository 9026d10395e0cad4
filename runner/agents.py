"""Chooses the agent for a session, and gives each call an empty folder."""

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
    """The agent for each host's sessions. By default a session's text goes to no second vendor."""
    if settings.agent_command:
        return dict.fromkeys(HOSTS, CommandAgent(argv_of(settings.agent_command)))
    if settings.agent != "auto":
        return dict.fromkeys(HOSTS, cli_of(settings.agent, settings))
    callable_hosts = (name for name, host in HOSTS.items() if isinstance(host, HasCli))
    return {name: cli_of(name, settings) for name in callable_hosts}


@contextmanager
def call_folder(root: Root) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=root.make(root.runtime / "calls")) as name:
        yield Path(name)

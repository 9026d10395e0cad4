"""Makes the agents that the settings name, and gives each call an empty folder."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hosts.base.agent import Agent
from hosts.base.cli import Cli
from hosts.base.errors import ScaError
from hosts.calling.command import CommandAgent
from hosts.registry import HOSTS
from pipeline.storage.root import Root
from runner.base.settings import Settings, argv_of


def cli_of(name: str, settings: Settings) -> Cli:
    if cli := HOSTS[name].cli(settings.tuning(name)):
        return cli
    message = f"{HOSTS[name].title} has no command-line program that sca can lock down."
    raise ScaError("agent_missing", message, "Name another with --agent or --agent-command.")


def host_clis(settings: Settings) -> list[Cli]:
    """The CLI of each host that is turned on, or is named to analyse one that is."""
    named = {host: settings.agent_for(host) for host in settings.hosts}
    names = {host if name == "auto" else name for host, name in named.items()}
    return [cli for name in sorted(names) if (cli := HOSTS[name].cli(settings.tuning(name)))]


def usual_agents(settings: Settings) -> Sequence[Agent]:
    """The agents that these settings call. `Router` decides for a given session."""
    command = settings.agent_command
    return [CommandAgent(argv_of(command))] if command else host_clis(settings)


@contextmanager
def call_folder(root: Root) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=root.make(root.runtime / "calls")) as name:
        yield Path(name)

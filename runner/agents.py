"""Chooses the agent for a session, and gives each call an empty folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hosts.agent import Agent
from hosts.command import CommandAgent
from hosts.registry import HOSTS
from pipeline.storage.root import Root
from runner.settings import Settings, argv_of


def choose_agents(settings: Settings) -> dict[str, Agent]:
    """The agent for each host's sessions. By default a session's text goes to no second vendor."""
    if settings.agent_command:
        return dict.fromkeys(HOSTS, CommandAgent(argv_of(settings.agent_command)))
    clis = {name: host.cli(settings.tuning(name)) for name, host in HOSTS.items()}
    return {name: clis[name if settings.agent == "auto" else settings.agent] for name in HOSTS}


@contextmanager
def call_folder(root: Root) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=root.make(root.runtime / "calls")) as name:
        yield Path(name)

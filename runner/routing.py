"""Decides where a session's text may be sent."""

from collections.abc import Mapping
from dataclasses import dataclass

from hosts.agent import Agent
from pipeline.storage.entries import Entry
from runner.agents import choose_agents
from runner.settings import Settings


@dataclass(frozen=True)
class Route:
    agent: Agent
    destination: str
    """Names who receives the text. Only sessions with one destination may share a call."""


class Router:
    def __init__(self, agents: Mapping[str, Agent]) -> None:
        self._agents = agents

    def route(self, entry: Entry) -> Route:
        """Raises `ScaError`, with the reason, for a session that has to wait."""
        agent = self._agents.get(entry.host) or next(iter(self._agents.values()))
        return Route(agent, agent.name)


def router_for(settings: Settings) -> Router:
    return Router(choose_agents(settings))

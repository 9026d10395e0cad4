"""Decides where a session's text may be sent. Every model call about a session asks here first.

Unless the user names an agent, a session goes only to the provider, gateway and login that held it:

1. Its files show which of the host's homes it came from, and so which login.
2. That home's CLI finds the session's provider among those that the user has set up.
3. The call must be able to present that provider's own credential.

If a step fails the session waits, and the error says why.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from hosts.access import HeldSession, Routable, must_wait
from hosts.agent import Agent, AgentCall, CallFailed, HostCli, Reply
from hosts.errors import ScaError
from hosts.host import BasicHost, HasCli
from hosts.registry import HOSTS
from hosts.transcripts import stamps_of
from pipeline.sessions.history import History
from pipeline.storage.entries import Entry
from runner.agents import choose_agents
from runner.homes import history_for, home_of, homes_of
from runner.schedule.gateways import check_not_left_behind
from runner.settings import Settings


@dataclass(frozen=True)
class Route:
    agent: Agent
    """Its `name` is the host's for the host's usual destination, and else the destination."""
    destination: str
    """Names who receives the text. Only sessions with one destination may share a call."""
    held_with: str = ""
    """The session's own provider and model, if it was traced to any but the vendor's."""


@dataclass
class _Elsewhere:
    """A CLI under a name of its own, so that its failure stops no other destination's calls."""

    name: str
    cli: Agent

    def ask(self, request: AgentCall) -> Reply:
        try:
            return self.cli.ask(request)
        except CallFailed as error:
            error.message = f"{self.name}: {error.message.removeprefix(f'{self.cli.name}: ')}"
            raise


@dataclass
class _Nobody:
    """The agent for a session that cannot be read. `prepare` reports that before any call."""

    error: ScaError
    name: str = "nobody"

    def ask(self, request: AgentCall) -> Reply:
        raise must_wait(f"sca cannot tell who held this session. {self.error.message}")


class Router:
    """Sends each host's sessions to the agent given for that host."""

    def __init__(self, agents: Mapping[str, Agent]) -> None:
        self._agents = agents

    def route(self, entry: Entry) -> Route:
        """Raises `ScaError`, with the reason, for a session that has to wait."""
        agent = self._agents.get(entry.host) or next(iter(self._agents.values()))
        return Route(agent, agent.name)


class OriginRouter(Router):
    """Sends a session back to where it was held, unless the settings name an agent."""

    def __init__(self, settings: Settings, history: History) -> None:
        super().__init__(choose_agents(settings) if settings.agent_command else {})
        self._settings = settings
        self._history = history
        self._homes_of = cache(partial(homes_of, settings))
        self._clis: dict[tuple[str, Path], HostCli] = {}

    def route(self, entry: Entry) -> Route:
        settings = self._settings
        if settings.agent_command:
            return super().route(entry)
        named = settings.agent_for(entry.host) if entry.host in HOSTS else settings.agent
        if named != "auto":
            return self.route_to(HOSTS[named])
        try:
            return self._route_back(entry)
        except ScaError as error:
            if error.retryable or not error.code.startswith("transcript_"):
                raise
            return Route(_Nobody(error), _Nobody.name)

    def _route_back(self, entry: Entry) -> Route:
        known = [state[0] for state in entry.files]
        locators = self._locators(entry, known) if entry.host in HOSTS else []
        # Evidence in the record can outlive the transcript, and then still needs a route.
        has_evidence = entry.host in HOSTS and (entry.episodes or entry.mentions)
        if not (locators or has_evidence):
            raise ScaError("transcript_missing", "It has no transcript that sca can read.", "")
        host = home_of(entry, locators or known, self._homes_of(entry.host))
        session = HeldSession(
            entry.session_id, locators, entry.workspace, entry.project, entry.provider
        )
        route = self.route_to(host, session)
        if not locators and entry.held_with not in (None, route.held_with):
            raise must_wait(f"It was held with {entry.held_with}, and its transcript is gone.")
        return route

    def route_to(self, host: BasicHost, session: HeldSession | None = None) -> Route:
        """To the CLI in this home: set to the session's provider, or else to its default one."""
        usual = self._cli(host)
        is_first_home = host.home() == HOSTS[host.name].home()
        try:
            cli, provider = _set_for(usual, session)
        except CallFailed as error:
            # Damaged settings in the usual home are that agent's failure, as in any other call.
            if is_first_home:
                raise
            raise must_wait(error.message, "Mend that file.") from None
        destination = f"{host.name} in {_short(host.home())}" + (
            f" via {provider}" if provider else ""
        )
        agent: Agent = cli if is_first_home and cli is usual else _Elsewhere(destination, cli)
        return Route(agent, destination, provider if session else "")

    def _cli(self, host: BasicHost) -> HostCli:
        """One for each home, since a CLI remembers what it has learnt of its own version."""
        if not isinstance(host, HasCli):
            raise must_wait(f"{host.title} has no command-line program that sca can lock down.")
        tuning = self._settings.tuning(host.name)
        return self._clis.setdefault((host.name, host.home()), host.cli(tuning))

    def _locators(self, entry: Entry, known: list[str]) -> list[str]:
        """What `prepare` would read: of two copies with one name, the longer."""
        moved = len(stamps_of(entry.host, known)) < len(known)
        found = self._history.files_named(entry.host, entry.session_id, fresh=moved)
        stamps = stamps_of(entry.host, sorted({*known, *found}))
        stamps.sort(key=lambda stamp: (stamp[1], stamp[0] in known))
        longest = {Path(locator).name: locator for locator, _, _ in stamps}
        # While a host compresses a file, both forms exist.
        return [longest[name] for name in sorted(longest.keys() - {f"{n}.zst" for n in longest})]


def _set_for(cli: HostCli, session: HeldSession | None) -> tuple[HostCli, str]:
    """The CLI as it must be called for a session, and words for its provider and model."""
    if not isinstance(cli, Routable):
        return cli, ""
    chosen = cli.for_session(session) if session else cli
    access = chosen.checked_access()
    check_not_left_behind(cli.name, access, os.environ)
    model = chosen.session_model and f"model {chosen.session_model}"
    return chosen, ", ".join(filter(None, (access.describe(), model)))


def _short(home: Path) -> str:
    user = Path.home()
    return str(Path("~") / home.relative_to(user) if home.is_relative_to(user) else home)


def router_for(settings: Settings, history: History | None = None) -> OriginRouter:
    """`history` saves listing the hosts' folders again, for a caller that has one."""
    return OriginRouter(settings, history or history_for(settings))

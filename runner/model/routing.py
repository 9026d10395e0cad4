"""Decides where a session's text may be sent. Every model call about a session asks here first.

Unless the user names an agent, a session goes only to the provider, gateway and login it ran on:

1. Its files show which of the host's homes it came from, and so which login.
2. That home's CLI finds the session's provider among those that the user has set up.
3. The call must be able to present that provider's own credential.
4. Neither the transcript nor sca's record of earlier logins points to another provider.

If a step fails the session stays queued, and the error says why.
"""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from hosts.base.access import HeldSession, must_wait
from hosts.base.agent import Agent, AgentCall, CallFailed, Reply
from hosts.base.cli import Cli
from hosts.base.errors import ScaError
from hosts.base.host import Host
from hosts.registry import HOSTS
from hosts.transcripts import read_head, read_outline, stamps_of
from pipeline.analysis.prepare import Origins
from pipeline.base.paths import short_path
from pipeline.sessions.history import History
from pipeline.storage.entries import Entry
from pipeline.storage.root import Root
from runner.base.homes import history_for, home_of, homes_of
from runner.base.settings import Settings
from runner.model.agents import usual_agents
from runner.model.gateways import check_not_left_behind, login_left_behind
from runner.model.route_memory import RouteMemory, Span, in_words


@dataclass(frozen=True)
class Route:
    agent: Agent
    """The agent to call. Its `name` is the host's, or `destination` for a non-default set-up."""
    destination: str
    """Who receives the text. Sessions may share a call only if their destinations are equal."""
    held_with: str = ""
    """The provider and model that the session ran on. Empty for the host's default vendor."""

    @property
    def receiver(self) -> str:
        """The destination without the model."""
        return re.sub(r"(,| via) model .*", "", self.destination)


@dataclass
class _Elsewhere(Agent):
    """Wraps a CLI under another name. Failures are tracked by name, so its own stay separate."""

    name: str
    cli: Agent

    def ask(self, request: AgentCall) -> Reply:
        try:
            return self.cli.ask(request)
        except CallFailed as error:
            error.message = f"{self.name}: {error.message.removeprefix(f'{self.cli.name}: ')}"
            raise


@dataclass
class _Nobody(Agent):
    """Stands in as the agent of a session that cannot be read. `prepare` fails before any call."""

    error: ScaError
    name: str = "nobody"

    def ask(self, request: AgentCall) -> Reply:
        raise must_wait(f"sca cannot tell who held this session. {self.error.message}")


class Router(Origins):
    """Picks the provider and login that a session ran on, unless the settings name an agent."""

    def __init__(self, root: Root, settings: Settings, history: History | None = None) -> None:
        self._settings = settings
        self.history = history or history_for(settings)
        self.memory = RouteMemory(root)
        self._homes_of = cache(partial(homes_of, settings))
        self._clis: dict[tuple[str, Path], Cli] = {}
        self._receivers: dict[tuple[object, ...], str] = {}

    def destination(self, entry: Entry) -> str:
        """Return who receives a session's text, or the record's id if it cannot be sent."""
        key = entry.id, *entry.files
        if key not in self._receivers:
            self._receivers[key] = entry.id
            with suppress(ScaError, OSError):
                self._receivers[key] = self.route(entry).receiver
        return self._receivers[key]

    def host(self, entry: Entry) -> Host | None:
        with suppress(ScaError, KeyError):
            return home_of(entry, [state[0] for state in entry.files], self._homes_of(entry.host))
        return None

    def named(self) -> Route | None:
        """Return the route to the agent configured for all sessions, or None if it is `auto`."""
        if self._settings.agent_command:
            [agent] = usual_agents(self._settings)
            return Route(agent, agent.name)
        name = self._settings.agent
        return None if name == "auto" else self.route_to(HOSTS[name])

    def route(self, entry: Entry) -> Route:
        """Return the agent and provider for a session. Raise `ScaError` if it may not be sent."""
        settings = self._settings
        if settings.agent_command and (route := self.named()):
            return route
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
        # Quotes stored in the record may still be sent after the transcript has been deleted.
        has_evidence = entry.host in HOSTS and (entry.episode_keys or entry.mentions)
        if not (locators or has_evidence):
            raise ScaError("transcript_missing", "It has no transcript that sca can read.", "")
        host = home_of(entry, locators or known, self._homes_of(entry.host))
        session = HeldSession(
            entry.session_id, locators, entry.workspace, entry.project, entry.provider, entry.span
        )
        route = self.route_to(host, session)
        if not locators and entry.held_with not in (None, route.held_with):
            raise must_wait(f"It was held with {entry.held_with}, and its transcript is gone.")
        return route

    def route_to(self, host: Host, session: HeldSession | None = None) -> Route:
        """The route to this home's CLI, set to the session's provider or else its default one."""
        usual = self._cli(host)
        is_first_home = host.home() == HOSTS[host.name].home()
        place = f"{host.name} in {short_path(host.home())}"
        try:
            cli = usual.for_session(session) if session else usual
            access = cli.checked_access()
        except CallFailed as error:
            # Damaged settings in the default home fail the agent. In another home, they only make
            # its sessions wait.
            if is_first_home:
                raise
            raise must_wait(error.message, "Mend that file.") from None
        check_not_left_behind(cli.name, access, os.environ)
        if session:
            self._check_doubts(host, cli, session, place)
        model = cli.trace.model and f"model {cli.trace.model}"
        provider = ", ".join(filter(None, (access.describe(), model)))
        destination = f"{place} via {provider}" if provider else place
        is_usual = is_first_home and not model and access == usual.access(usual.environment())
        agent: Agent = cli if is_usual else _Elsewhere(destination, cli)
        return Route(agent, destination, provider if session else "")

    def _check_doubts(self, host: Host, cli: Cli, session: HeldSession, place: str) -> None:
        access, trace = cli.checked_access(), cli.trace
        # The user's sessions may have used an API key that this call will not use, because sca
        # withholds it or the scheduled job lacks it. That would be a different login.
        shells = login_left_behind(cli.name, os.environ) or cli.access(os.environ).login
        if shells != access.login and host.home() == HOSTS[host.name].home():
            trace = replace(trace, doubt=in_words("", shells), doubt_is_weak=False)
        destination = f"{place} via {access.describe()}" if access.describe() else place
        chosen = f"{place}, {trace.choice}" if trace.choice else place
        # If a hook recorded the session's provider, trust that: ignore the session's dates.
        span = partial(_span_of, host.name, session)
        self.memory.check(
            chosen, destination, access, trace, span if session.seen_with is None else _just_now
        )

    def _cli(self, host: Host) -> Cli:
        """Return the CLI for a home. It is cached, since it remembers its version."""
        if (cli := host.cli(self._settings.tuning(host.name))) is None:
            raise must_wait(f"{host.title} has no command-line program that sca can lock down.")
        return self._clis.setdefault((host.name, host.home()), cli)

    def _locators(self, entry: Entry, known: list[str]) -> list[str]:
        """Return the session's files. Of two copies with one name, `prepare` reads the longer."""
        moved = len(stamps_of(entry.host, known)) < len(known)
        found = self.history.files_named(entry.host, entry.session_id, fresh=moved)
        stamps = stamps_of(entry.host, sorted({*known, *found}))
        stamps.sort(key=lambda stamp: (stamp[1], stamp[0] in known))
        longest = {Path(locator).name: locator for locator, _, _ in stamps}
        # While a host compresses a file, both X and X.zst exist. Keep only X.
        return [longest[name] for name in sorted(longest.keys() - {f"{n}.zst" for n in longest})]


def _just_now() -> Span:
    return time.time(), time.time()


def _span_of(host: str, session: HeldSession) -> Span:
    """When a session started, and when it last changed on this machine."""
    times = list(session.known_span or ())
    for locator, _, changed in stamps_of(host, session.locators):
        path = Path(locator)
        # Include ctime: unlike mtime, it shows when a file was copied to this machine.
        file = path if path.exists() else Path(locator.rpartition("#")[0])
        times += [changed / 1e9, file.stat().st_ctime]
        for event in read_outline(path, read_head(path, host)).events:
            with suppress(ValueError):
                times.append(datetime.fromisoformat(event.at or "").timestamp())
    return min(times, default=0), max(times, default=time.time())

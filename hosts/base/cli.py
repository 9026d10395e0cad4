"""A host's command-line program: whom it calls, and with which variables."""

import os
import re
from abc import abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Self

from hosts.base.access import Access, HeldSession, Trace, must_wait
from hosts.base.agent import Agent, Login, Tuning
from hosts.base.hook_events import OWN_SESSION

_NESTING = re.compile(
    r"CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT|CHILD_SESSION)|"
    r"CODEX_(THREAD_ID|SESSION_ID|SANDBOX\w*)"
)
"""An agent sets these for its own tools. A child that sees them may refuse to start."""


class Cli(Agent):
    """The defaults suit a CLI that reaches only its own vendor."""

    job_variables: tuple[str, ...] = ()
    """The variables, none of them secret, that choose the account and the provider."""
    secrets: tuple[str, ...] = ()
    trace = Trace()
    """What is known of the provider of the session at hand. `for_session` sets it, on a copy."""

    def __init__(self, home: Path, tuning: Tuning, home_variables: Mapping[str, str]) -> None:
        self.home = home
        self.tuning = tuning
        self.home_variables = home_variables
        """The variables that select this home, if it is not the default. Empty means unset."""

    def withheld(self, env: dict[str, str]) -> set[str]:
        """Name the API keys to remove from a call, so that a subscriber pays no API prices."""
        return set()

    def runs_key_command(self) -> bool:
        """Whether the user's settings have the CLI run a command of theirs to get its key."""
        return False

    def secret_variables(self) -> tuple[str, ...]:
        """The variables that carry a login or a key. A scheduled job never gets them."""
        return self.secrets

    def access(self, env: Mapping[str, str]) -> Access:
        """Who would answer a call made with these variables and the CLI's own settings."""
        return Access()

    def every_access(self, env: Mapping[str, str]) -> list[Access]:
        """`access` for each provider that a session may name. `env` does not change the order."""
        return [self.access(env)]

    def for_session(self, session: HeldSession) -> Self:
        """This CLI, set to the provider and model that held the session. Raises `must_wait`."""
        return self

    def with_trace(self, trace: Trace) -> Self:
        """A copy of this CLI for the calls about one session."""
        cli = copy(self)
        cli.trace = trace
        return cli

    def checked_access(self) -> Access:
        """Who answers this CLI's calls. Raises `must_wait` if a gateway would lack its key."""
        given, used = self.access(os.environ), self.access(self.environment())
        if replace(given, login=used.login) == used or given.is_vendor:
            return used
        if self.home_variables:
            raise must_wait(
                f"It comes from {self.home}, and sca cannot tell whether that home uses this "
                f"shell's gateway or key ({given.describe()}).",
                "Put each home's address and key in its own settings, and not in the shell.",
            )
        raise must_wait(
            f"The key for {given.describe()} may be the vendor's, so sca withholds it, and that "
            "gateway would get your stored login instead.",
            f"If the key is meant for it, pass `--use-api-key {self.name}`.",
        )

    def environment(self, base: dict[str, str] | None = None) -> dict[str, str]:
        """The variables that a call gets."""
        env = dict(os.environ) if base is None else base
        dropped = set() if self.tuning.use_api_key else self.withheld(env)
        if self.home_variables:
            # A login in the environment would win over the one that is stored in this home.
            dropped |= {*self.secret_variables(), *self.home_variables}
            # An environment that selects a home may have been set up for that home alone.
            if any(map(env.get, self.home_variables)):
                dropped |= set(self.job_variables)
        kept = {k: v for k, v in env.items() if k not in dropped and not _NESTING.fullmatch(k)}
        return kept | {k: v for k, v in self.home_variables.items() if v} | {OWN_SESSION: "1"}

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def login(self, env: dict[str, str]) -> Login:
        """Check the login in this environment, with no model call."""

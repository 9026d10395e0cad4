"""The base class for a host's CLI: which provider it calls, and with which environment."""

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
"""Variables that an agent sets for its subprocesses. A CLI that inherits them may not start."""


class Cli(Agent):
    """The defaults suit a CLI that reaches only its own vendor."""

    job_variables: tuple[str, ...] = ()
    """Non-secret variables that select the account and provider. The scheduled job gets them."""
    secrets: tuple[str, ...] = ()
    trace = Trace()
    """What is known about the current session's provider. `for_session` sets it on a copy."""

    def __init__(self, home: Path, tuning: Tuning, home_variables: Mapping[str, str]) -> None:
        self.home = home
        self.tuning = tuning
        self.home_variables = home_variables
        """The variables that select this home, if it is not the default. "" means unset it."""

    def withheld(self, env: dict[str, str]) -> set[str]:
        """Return the API key variables to drop, so that a subscriber is not billed per token."""
        return set()

    def runs_key_command(self) -> bool:
        """Whether the user's settings have the CLI run a command of theirs to get its key."""
        return False

    def secret_variables(self) -> tuple[str, ...]:
        """The variables that carry a login or a key. A scheduled job never gets them."""
        return self.secrets

    def access(self, env: Mapping[str, str]) -> Access:
        """Return the provider, gateway and login that the CLI would use with this environment."""
        return Access()

    def every_access(self, env: Mapping[str, str]) -> list[Access]:
        """Return an `Access` per provider that a session may use. `env` never changes the order."""
        return [self.access(env)]

    def for_session(self, session: HeldSession) -> Self:
        """Return this CLI set to the session's own provider and model, or raise `must_wait`."""
        return self

    def with_trace(self, trace: Trace) -> Self:
        """A copy of this CLI for the calls about one session."""
        cli = copy(self)
        cli.trace = trace
        return cli

    def checked_access(self) -> Access:
        """Return the `Access` that calls will use. Raise `must_wait` if a gateway lacks its key."""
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
        """Return the environment for running the CLI, built from `base` or `os.environ`."""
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

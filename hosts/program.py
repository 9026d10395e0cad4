"""What the hosts' command-line programs share: finding them, and asking them questions."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Self

from hosts import process
from hosts.access import Access, HeldSession, Trace, host_name, must_wait
from hosts.agent import AgentCall, Tuning
from hosts.failures import cut_short, failure, not_installed
from hosts.scratch_home import scratch_folder

OWN_SESSION = "SCA_OWN_SESSION"
"""Tells sca's hook that sca itself started the session that is ending."""

_PROBE_SECONDS = 60
_NESTING = re.compile(
    r"CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT|CHILD_SESSION)|"
    r"CODEX_(THREAD_ID|SESSION_ID|SANDBOX\w*)"
)
"""An agent sets these for its own tools. A child that sees them may refuse to start."""


def is_gateway(address: str | None, vendor: str) -> bool:
    """Whether an address is set, and lies outside the vendor's domain."""
    name = host_name(address or "").partition(":")[0]
    return bool(address) and not f".{name}".endswith(f".{vendor}")


class Program:
    """The base class of a host's CLI. The defaults suit one that reaches only its own vendor."""

    name: str
    package: str
    trace = Trace()
    step_mark = b""
    """What the CLI prints once for each request to the model."""

    def __init__(
        self, home: Path, tuning: Tuning, home_variables: Mapping[str, str] | None = None
    ) -> None:
        self.home = home
        self.tuning = tuning
        self.home_variables = home_variables or {}
        """Given for a home other than the one that sca's environment selects. Empty means unset."""

    def withheld(self, env: dict[str, str]) -> set[str]:
        """The vendor's API keys: with one of these a subscriber would be billed by the token."""
        raise NotImplementedError

    def job_variables(self) -> tuple[str, ...]:
        return ()

    def runs_key_command(self) -> bool:
        """Whether the user's settings have the CLI run a command of theirs to get its key."""
        return False

    def secret_variables(self) -> tuple[str, ...]:
        return ()

    def access(self, env: Mapping[str, str]) -> Access:
        return Access()

    def every_access(self, env: Mapping[str, str]) -> list[Access]:
        """`access` for each provider that a session may name. `env` does not change the order."""
        return [self.access(env)]

    def for_session(self, session: HeldSession) -> Self:
        return self

    def with_trace(self, trace: Trace) -> Self:
        """A copy of this CLI for the calls about one session."""
        cli = copy(self)
        cli.trace = trace
        return cli

    def checked_access(self) -> Access:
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
        env = dict(os.environ) if base is None else base
        dropped = set() if self.tuning.use_api_key else self.withheld(env)
        if self.home_variables:
            # A login in the environment would win over the one that is stored in this home.
            dropped |= {*self.secret_variables(), *self.home_variables}
            # An environment that selects a home may have been set up for that home alone.
            if any(map(env.get, self.home_variables)):
                dropped |= set(self.job_variables())
        kept = {k: v for k, v in env.items() if k not in dropped and not _NESTING.fullmatch(k)}
        return kept | {k: v for k, v in self.home_variables.items() if v} | {OWN_SESSION: "1"}

    def scratch_home(self, folder: Path) -> dict[str, str]:
        """The variables that move the CLI's own files to `folder`, so that it changes no others.

        `HOME` stays, since a version manager's launcher finds the program through it.
        """
        return {}

    def in_home(self, command: str) -> str:
        """A command as the user would type it for this home."""
        chosen = (f"{k}={shlex.quote(v)}" for k, v in self.home_variables.items() if v)
        return " ".join([*chosen, command])

    def start(
        self,
        arguments: Sequence[str],
        env: dict[str, str],
        stdin: str = "",
        cwd: Path | None = None,
        timeout: float = _PROBE_SECONDS,
        through_file: bool = False,
        open_until: bytes = b"",
        step_mark: bytes = b"",
    ) -> process.Finished:
        """Run the CLI. With no `cwd` it gets an empty folder, since it may rewrite a project."""
        step = f"Install it with `npm install -g {self.package}`, or choose another with --agent."
        path = shutil.which(self.name, path=env.get("PATH"))
        if path is None:
            raise not_installed(self.name, "it is not on PATH", step)
        argv = [str(Path(path).absolute()), *arguments]
        try:
            with scratch_folder() as empty:
                finished = process.run(
                    argv,
                    timeout=timeout,
                    stdin=stdin.encode(),
                    env=env,
                    cwd=cwd or empty,
                    open_until=open_until,
                    through_file=through_file,
                    step_mark=step_mark,
                )
        except OSError as error:
            raise not_installed(self.name, str(error), step) from None
        if finished.status in (126, 127):
            raise not_installed(self.name, finished.last_words, f"Put `node` on PATH. {step}")
        return finished

    def send(
        self, request: AgentCall, arguments: Sequence[str], env: dict[str, str], prompt: str = ""
    ) -> process.Finished:
        """Run the CLI on a request. A locked-down call is ended if the model keeps it going."""
        mark = b"" if request.instructions is None else self.step_mark
        stdin, cwd = prompt or request.prompt, request.cwd or request.folder
        return self.start(arguments, env, stdin, cwd, request.timeout, step_mark=mark)

    def probe(self, *arguments: str) -> process.Finished:
        """Ask the program about itself, in a scratch home. This makes no model call."""
        with scratch_folder() as scratch:
            finished = self.start(arguments, self.environment() | self.scratch_home(scratch))
        error = cut_short(self.name, finished)
        if error is None:
            return finished
        if not error.blames_agent:
            error = failure("agent_unavailable", self.name, f"`{' '.join(arguments)}` hangs.")
        error.started = False
        raise error

    def version(self) -> str:
        return self.probe("--version").stdout.decode(errors="replace").strip()

"""What the hosts' command-line programs share: finding them, and asking them questions."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from hosts import process
from hosts.agent import Tuning
from hosts.failures import cut_short, failure, not_installed

OWN_SESSION = "SCA_OWN_SESSION"
"""Tells sca's hook that sca itself started the session that is ending."""

_PROBE_SECONDS = 60
_NESTING = re.compile(
    r"CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT|CHILD_SESSION)|"
    r"CODEX_(THREAD_ID|SESSION_ID|SANDBOX\w*)"
)
"""An agent sets these for its own tools. A child that sees them may refuse to start."""


def is_gateway(address: str | None, vendor: str) -> bool:
    return bool(address) and not re.match(
        rf"\w+://[\w.-]*\b{re.escape(vendor)}(?![\w.])", address or ""
    )


class Program:
    name: str
    package: str

    def __init__(self, home: Path, tuning: Tuning) -> None:
        self.home = home
        self.tuning = tuning

    def withheld(self, env: dict[str, str]) -> set[str]:
        """The vendor's API keys: with one of these a subscriber would be billed by the token."""
        raise NotImplementedError

    def environment(self, base: dict[str, str] | None = None) -> dict[str, str]:
        env = dict(os.environ) if base is None else base
        withheld = set() if self.tuning.use_api_key else self.withheld(env)
        kept = {k: v for k, v in env.items() if k not in withheld and not _NESTING.fullmatch(k)}
        return kept | {OWN_SESSION: "1"}

    def start(
        self,
        arguments: Sequence[str],
        env: dict[str, str],
        stdin: str = "",
        cwd: Path | None = None,
        timeout: float = _PROBE_SECONDS,
    ) -> process.Finished:
        step = f"Install it with `npm install -g {self.package}`, or choose another with --agent."
        path = shutil.which(self.name, path=env.get("PATH"))
        if path is None:
            raise not_installed(self.name, "it is not on PATH", step)
        argv = [str(Path(path).absolute()), *arguments]
        try:
            finished = process.run(argv, timeout=timeout, stdin=stdin.encode(), env=env, cwd=cwd)
        except OSError as error:
            raise not_installed(self.name, str(error), step) from None
        if finished.status in (126, 127):
            raise not_installed(self.name, finished.last_words, f"Put `node` on PATH. {step}")
        return finished

    def probe(self, *arguments: str) -> process.Finished:
        """Ask the program about itself. This makes no model call."""
        finished = self.start(arguments, self.environment())
        error = cut_short(self.name, finished)
        if error is None:
            return finished
        if not error.blames_agent:
            error = failure("agent_unavailable", self.name, f"`{' '.join(arguments)}` hangs.")
        error.started = False
        raise error

    def version(self) -> str:
        return self.probe("--version").stdout.decode(errors="replace").strip()

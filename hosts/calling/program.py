"""Runs a host's command-line program."""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from hosts.base.agent import AgentCall, CallFailed, Usage
from hosts.base.cli import Cli
from hosts.calling import process
from hosts.calling.failures import cut_short, failure, not_installed, recognise
from hosts.calling.scratch_home import scratch_folder

_PROBE_SECONDS = 60


class Program(Cli):
    """Runs a host's CLI as a subprocess, and classifies its failures."""

    package: str
    login_command: str
    signs: Mapping[str, str]
    """For each error code, a regex that matches this CLI's error messages. See `recognise`."""
    step_mark = b""
    """What the CLI prints once for each request to the model."""

    def scratch_home(self, folder: Path) -> dict[str, str]:
        """Return the variables that point the CLI's home at `folder`, to protect the real one.

        `HOME` is not changed, since a version manager's launcher needs it to find the program.
        """
        return {}

    def write_instructions(self, request: AgentCall, with_schema: bool = False) -> str:
        """Write a call's system prompt to a file in its folder, and return the file's path."""
        path = request.folder / "instructions.md"
        text = request.instructions_with_schema() if with_schema else request.instructions
        path.write_text(text or "", "utf-8")
        return str(path)

    def in_home(self, command: str) -> str:
        """Prefix a command with the variables that select this home, such as `CODEX_HOME=...`."""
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
        """Run the CLI on a request. A tool-less call is killed after `MAX_STEPS` model requests."""
        mark = b"" if request.instructions is None else self.step_mark
        stdin, cwd = prompt or request.prompt, request.cwd or request.folder
        return self.start(arguments, env, stdin, cwd, request.timeout, step_mark=mark)

    def probe(self, *arguments: str) -> process.Finished:
        """Run a query such as `--version` in a temporary home. This makes no model call."""
        with scratch_folder() as scratch:
            finished = self.start(arguments, self.environment() | self.scratch_home(scratch))
        error = cut_short(self.name, finished)
        if error is None:
            return finished
        if not error.blames_agent:
            error = failure("agent_unavailable", self.name, f"`{' '.join(arguments)}` hangs.")
        raise error.before_any_call()

    def version(self) -> str:
        return self.probe("--version").stdout.decode(errors="replace").strip()

    def failed(self, said: str, usage: Usage | None = None, more_signs: str = "") -> CallFailed:
        """Return the error for the CLI's output. `more_signs` is used to classify it, not shown."""
        code = recognise(f"{more_signs} {said}".strip(), self.signs) or "agent_crashed"
        error = failure(code, self.name, said.strip()[:400], self.in_home(self.login_command))
        error.usage = usage or Usage()
        return error

"""Calls `copilot`, with the prompt on stdin."""

import re
import shutil
from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Self

import msgspec

from hosts.access import Access, HeldSession, must_wait
from hosts.agent import AgentCall, Login, Reply, Tuning, Usage
from hosts.copilot import access
from hosts.copilot.failures import SIGNS
from hosts.copilot.head import SESSIONS
from hosts.copilot.rows import ROW, Row
from hosts.events import UUID
from hosts.failures import cut_short, failure, recognise
from hosts.process import Finished
from hosts.program import Program
from hosts.reader import decode_or_none
from hosts.rows import rows_in
from hosts.side_file import read_json, read_settings_file

_LOGIN = "copilot login"
_LOCK_DOWN = (
    # An empty list would offer every tool.
    "--available-tools=none",
    *(f"--deny-tool={kind}" for kind in ("shell", "read", "write", "url")),
    *("--disable-builtin-mcps", "--no-custom-instructions", "--no-ask-user", "--no-remote-export"),
)
_NO_EXTENSIONS = {"EXTENSIONS": "false"}
"""Turns a feature flag off for one run. `--no-experimental` would change the user's settings."""
_TRUST_FOLDER = {"COPILOT_ALLOW_ALL": "true"}


class _Tokens(msgspec.Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0


class _Metrics(msgspec.Struct):
    usage: _Tokens


class _Statistics(msgspec.Struct, rename="camel"):
    model_metrics: dict[str, _Metrics] = {}

    def spent(self) -> Usage:
        used = (each.usage for each in self.model_metrics.values())
        return sum((Usage(each.input_tokens, each.output_tokens) for each in used), Usage())


class _Servers(msgspec.Struct, rename="camel"):
    mcp_servers: dict[str, msgspec.Raw] = {}


class _User(msgspec.Struct):
    login: str = ""


class _State(msgspec.Struct, rename="camel"):
    last_logged_in_user: _User | None = None


_SERVERS = msgspec.json.Decoder(_Servers)


class CopilotCli(Program):
    name = "copilot"
    package = "@github/copilot"

    def __init__(self, home: Path, tuning: Tuning, home_variables: Mapping[str, str]) -> None:
        super().__init__(home, tuning, home_variables)
        self._listed: dict[Path, list[str]] = {}
        """The MCP servers that a call in each folder would start. Copies of this CLI share it."""

    def access(self, env: Mapping[str, str]) -> Access:
        return access.access_of(env, self.home, self.session_model or self.tuning.model)

    def for_session(self, session: HeldSession) -> Self:
        held, env = access.read_held(session), self.environment()
        access.check_provider(session, held, env, self.home)
        cli = copy(self)
        cli.session_model = self.tuning.model or held.model
        if cli.access(env) != access.access_of(env, self.home, held.model):
            raise must_wait(f"The model that you set, {self.tuning.model}, is another provider's.")
        return cli

    def withheld(self, env: dict[str, str]) -> set[str]:
        """None: a GitHub token draws on the same plan, and another key is its provider's own."""
        return set()

    def job_variables(self) -> tuple[str, ...]:
        return access.PLAIN_VARIABLES

    def secret_variables(self) -> tuple[str, ...]:
        return access.SECRET_VARIABLES

    def version(self) -> str:
        """A second line only says how to update."""
        return super().version().partition("\n")[0].removesuffix(".")

    def login(self, env: dict[str, str]) -> Login:
        """The CLI has no command for this, and it keeps its token in the system's keychain."""
        env = self.environment(env)
        if provider := self.access(env).describe():
            return Login(True, f"paid by your own provider: {provider}")
        if token := next(filter(env.get, access.GITHUB_TOKENS), None):
            return Login(True, f"paid by the GitHub account of {token}")
        if user := read_settings_file(self.home / "config.json", _State).last_logged_in_user:
            return Login(True, f"paid by this login: {user.login}")
        return Login(
            False,
            f"no login is recorded: run `{self.in_home(_LOGIN)}`. If it uses the login of `gh`, "
            "`sca doctor --live` tests that",
        )

    def _servers(self, env: dict[str, str], cwd: Path) -> list[str]:
        """Each MCP server starts unless it is turned off by name."""
        if cwd.parent not in self._listed:
            finished = self.start(["--no-auto-update", "mcp", "list", "--json"], env, cwd=cwd)
            listed = decode_or_none(_SERVERS, finished.stdout)
            if finished.cut or finished.status or listed is None:
                said = f"it did not list its MCP servers. {finished.last_words}".strip()
                code = "agent_unavailable" if finished.cut else "agent_misconfigured"
                error = failure(code, self.name, said)
                error.started = False
                raise error
            self._listed[cwd.parent] = list(listed.mcp_servers)
        return self._listed[cwd.parent]

    def _lock_down(self, cwd: Path, resumes: bool) -> tuple[list[str], dict[str, str]]:
        # Hooks can be turned off only by the settings of a trusted working folder.
        settings = cwd / ".github" / "copilot" / "settings.json"
        settings.parent.mkdir(parents=True, exist_ok=True)
        settings.write_text('{"disableAllHooks": true}')
        env = self.environment() | _NO_EXTENSIONS
        flags = [*_LOCK_DOWN, *(f"--disable-mcp-server={name}" for name in self._servers(env, cwd))]
        # The flag is refused beside --resume. The variable also allows tools, but none is offered.
        return (flags, env | _TRUST_FOLDER) if resumes else ([*flags, "--trust-folder"], env)

    def ask(self, request: AgentCall) -> Reply:
        cwd, statistics = request.cwd or request.folder, request.folder / "usage.json"
        arguments: list[str] = []
        env, prompt = self.environment(), request.prompt
        if request.instructions is not None:
            arguments, env = self._lock_down(cwd, bool(request.resume))
            # No flag replaces the system prompt.
            prompt = f"{request.instructions_with_schema()}\n\n{prompt}"
        options = {
            "output-format": "json",
            "usage-output-file": statistics,
            "model": self.session_model or self.tuning.model,
            "reasoning-effort": self.tuning.effort,
            "resume": request.resume,
        }
        arguments += [f"--{name}={value}" for name, value in options.items() if value]
        finished = self.start([*arguments, "--no-auto-update"], env, prompt, cwd, request.timeout)
        rows = list(rows_in(finished.stdout.split(b"\n"), ROW))
        session_id = next((row.session_id for row in rows if row.type == "result"), None)
        # The CLI saves every session. A drain passes over one that a kill leaves behind.
        if request.cwd is None and re.fullmatch(UUID, session_id or ""):
            shutil.rmtree(self.home / SESSIONS / str(session_id), ignore_errors=True)
        usage = read_json(statistics, _Statistics).spent()
        return Reply(self._answer(finished, rows, usage), usage, session_id)

    def _answer(self, finished: Finished, rows: list[Row], usage: Usage) -> str:
        if error := cut_short(self.name, finished):
            raise error
        last = {row.type: row for row in rows if not row.agent_id}
        if "assistant.message" in last and not finished.status:
            return last["assistant.message"].data_or_nothing().content or ""
        said = signs = finished.last_words or f"exit status {finished.status}."
        if "session.error" in last:
            data = last["session.error"].data_or_nothing()
            said = " ".join((data.message or "").split())[:400]
            signs = f"{data.error_type} status {data.status_code} {said}"
        elif text := " ".join(finished.stderr.decode(errors="replace").split()):
            # Its cause comes first, and advice follows.
            said, signs = text[:400], text
        code = recognise(signs, SIGNS) or "agent_crashed"
        error = failure(code, self.name, said)
        if code == "agent_logged_out":
            error.next_step = f"Run `{self.in_home(_LOGIN)}`, or check your own provider's key."
        error.usage = usage
        raise error

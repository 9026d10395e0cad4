"""Calls `copilot`, with the prompt on stdin."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import msgspec

from hosts.base.access import Access, HeldSession, Trace, must_wait
from hosts.base.agent import AgentCall, Login, Reply, Usage
from hosts.calling.failures import cut_short
from hosts.calling.process import Finished
from hosts.calling.program import Program
from hosts.calling.scratch_home import scratch_folder, sharing
from hosts.copilot import access
from hosts.copilot.head import SESSIONS, is_from_sdk
from hosts.copilot.rows import ROW, Row
from hosts.reading.rows import rows_in
from hosts.reading.settings import read_json, read_settings_file

_SIGNS = {
    "session_expired": r"no session, task, or name matched",
    "prompt_too_long": r"^context_limit\b|prompt token count.{0,40}exceeds",
    "agent_out_of_quota": r"^quota\b",
    "agent_logged_out": r"^(authentication|authorization)\b|no authentication information|"
    r"no github oauth token",
    "agent_offline": r"could not connect|fetch failed|error sending request",
    "agent_misconfigured": r"model.{0,80}not available|model is required|cannot be used with|"
    r"access denied by policy|offline mode requires|is not registered",
}
_LOGIN_KEYS = ("lastloggedinuser", "loggedinusers", "copilottokens", "storetokenplaintext")
"""The keys of config.json that hold the login. Early versions write them with underscores."""
_LOCK_DOWN = (
    # An empty list would offer every tool.
    "--available-tools=none",
    *(f"--deny-tool={kind}" for kind in ("shell", "read", "write", "url")),
    *("--disable-builtin-mcps", "--no-custom-instructions", "--no-ask-user", "--no-remote-export"),
)
_NO_TELEMETRY = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "false"}
"""Without this, the prompt's session text would be sent to the user's telemetry collector."""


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


class CopilotCli(Program):
    name = "copilot"
    package = "@github/copilot"
    login_command = "copilot login"
    signs = _SIGNS
    job_variables = access.PLAIN_VARIABLES
    secrets = access.SECRET_VARIABLES
    step_mark = b'{"type":"assistant.turn_start"'

    def _stored_login(self) -> dict[str, object]:
        stored = read_settings_file(self.home / "config.json", dict[str, object])
        return {k: v for k, v in stored.items() if k.replace("_", "").lower() in _LOGIN_KEYS}

    def _account(self, env: Mapping[str, str]) -> str:
        """The variable that holds a GitHub token, or else the name of the stored login."""
        users = (v for k, v in self._stored_login().items() if k.startswith("last"))
        names = (str(user.get("login", "")) for user in users if isinstance(user, dict))
        return next(filter(env.get, access.GITHUB_TOKENS), None) or next(names, "")

    def access(self, env: Mapping[str, str]) -> Access:
        found = access.access_of(env, self.home, self.trace.model or self.tuning.model)
        return Access(login=self._account(env)) if found.is_vendor else found

    def for_session(self, session: HeldSession) -> Self:
        held, env = access.read_held(session), self.environment()
        access.check_provider(session, held, env, self.home)
        model = self.tuning.model or held.model
        own = access.access_of(env, self.home, held.model)
        if access.access_of(env, self.home, model) != own:
            raise must_wait(f"The model that you set, {self.tuning.model}, is another provider's.")
        by_program = any(is_from_sdk(Path(locator)) for locator in session.locators)
        doubt = "a provider that the program which opened it chose" * by_program
        return self.with_trace(
            Trace(model, own.provider, doubt, rules_out_vendor=bool(held.by_own))
        )

    def scratch_home(self, folder: Path) -> dict[str, str]:
        return {"COPILOT_HOME": str(folder)}

    def version(self) -> str:
        """Return the version, without the update notice that Copilot prints under it."""
        return super().version().partition("\n")[0].removesuffix(".")

    def login(self, env: dict[str, str]) -> Login:
        """Check the login from Copilot's files, since it has no command for that."""
        env = self.environment(env)
        if provider := self.access(env).describe():
            return Login(True, f"paid by your own provider: {provider}")
        if account := self._account(env):
            return Login(True, f"paid by this GitHub login: {account}")
        return Login(
            False,
            f"no login is recorded: run `{self.in_home(self.login_command)}`. If it uses the "
            "login of `gh`, `sca doctor --live` tests that",
        )

    @contextmanager
    def _home_for(self, request: AgentCall) -> Iterator[dict[str, str]]:
        """Yield the environment. A tool-less call gets a home with only the login and providers."""
        if request.instructions is None:
            yield self.environment()
            return
        with (
            scratch_folder(request.folder) as scratch,
            sharing(self.home, scratch, ["providers.json"], [SESSIONS] * bool(request.cwd)),
        ):
            (scratch / "config.json").write_text(json.dumps(self._stored_login()), "utf-8")
            (scratch / "settings.json").write_text('{"disableAllHooks": true}')
            yield self.environment() | self.scratch_home(scratch) | _NO_TELEMETRY

    def ask(self, request: AgentCall) -> Reply:
        statistics = request.folder / "usage.json"
        options = {
            "output-format": "json",
            "usage-output-file": statistics,
            "model": self.trace.model or self.tuning.model,
            "reasoning-effort": self.tuning.effort,
            "resume": request.resume,
        }
        arguments = [f"--{name}={value}" for name, value in options.items() if value]
        prompt = request.prompt
        if request.instructions is not None:
            arguments += _LOCK_DOWN
            # No flag replaces the system prompt.
            prompt = f"{request.instructions_with_schema()}\n\n{prompt}"
        with self._home_for(request) as env:
            finished = self.send(request, [*arguments, "--no-auto-update"], env, prompt)
        rows = list(rows_in(finished.stdout.split(b"\n"), ROW))
        session_id = next((row.session_id for row in rows if row.type == "result"), None)
        usage = read_json(statistics, _Statistics).spent()
        return Reply(self._answer(finished, rows, usage), usage, session_id)

    def _answer(self, finished: Finished, rows: list[Row], usage: Usage) -> str:
        if error := cut_short(self.name, finished, usage):
            raise error
        last = {row.type: row for row in rows if not row.agent_id}
        if "assistant.message" in last and not finished.status:
            return last["assistant.message"].data_or_nothing().content or ""
        signs = " ".join(finished.stderr.decode(errors="replace").split())
        said = signs or finished.last_words or f"exit status {finished.status}."
        if "session.error" in last:
            data = last["session.error"].data_or_nothing()
            said = " ".join((data.message or "").split())
            signs = f"{data.error_type} status {data.status_code}"
        error = self.failed(said, usage, signs)
        if error.code == "agent_logged_out":
            login = self.in_home(self.login_command)
            error.next_step = f"Run `{login}`, or check your own provider's key."
        raise error

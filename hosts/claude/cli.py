"""Calls `claude -p`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec

from hosts.base.access import Access, HeldSession
from hosts.base.agent import AgentCall, Login, Reply, Usage
from hosts.calling.failures import cut_short
from hosts.calling.process import MAX_STEPS, Finished
from hosts.calling.program import Program
from hosts.claude.access import (
    PLAIN_VARIABLES,
    SECRET_VARIABLES,
    access_of,
    check_project,
    login_of,
    trace_of,
)
from hosts.claude.settings import Logins, read_settings, state_file
from hosts.reading.rows import decode_or_none
from hosts.reading.settings import read_json

_SIGNS = {
    "session_expired": r"no conversation found",
    "answer_invalid": r"valid structured output|maximum number of turns",
    "agent_out_of_quota": r"maximum budget",
    "agent_logged_out": r"no_credential",
    "agent_misconfigured": r"input must be provided",
}
_KEEP_HISTORY = {"cleanupPeriodDays": 36500}
"""Settings that stop Claude Code from deleting old transcripts, which any call may trigger."""
_NO_ATTACHMENTS_FEW_RETRIES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
"""Without these an `@path` is read and sent, and an outage is retried for three minutes."""


class _Tokens(msgspec.Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Result(msgspec.Struct):
    result: str | None = None
    structured_output: object = None
    session_id: str | None = None
    is_error: bool = False
    api_error: str | None = None
    api_error_status: int | None = None
    errors: list[str] = []
    total_cost_usd: float | None = None
    usage: _Tokens | None = None

    def spent(self) -> Usage:
        if (used := self.usage) is None:
            return Usage(cost_usd=self.total_cost_usd)
        cached = used.cache_creation_input_tokens + used.cache_read_input_tokens
        return Usage(used.input_tokens + cached, used.output_tokens, self.total_cost_usd)


class _Auth(msgspec.Struct, rename="camel"):
    logged_in: bool = True
    auth_method: str | None = None
    email: str | None = None
    subscription_type: str | None = None
    api_key_source: str | None = None


# With `verbose` set, the result is the last of a list of messages.
_OUTPUT: msgspec.json.Decoder[_Result | list[_Result]] = msgspec.json.Decoder(
    _Result | list[_Result]
)
_AUTH = msgspec.json.Decoder(_Auth)


class ClaudeCli(Program):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    login_command = "claude auth login"
    signs = _SIGNS
    job_variables = PLAIN_VARIABLES
    secrets = SECRET_VARIABLES

    @cached_property
    def _logins(self) -> Logins:
        return read_json(state_file(self.home), Logins)

    def access(self, env: Mapping[str, str]) -> Access:
        access = access_of(env, read_settings(self.home))
        return replace(access, login=login_of(env, self._logins)) if access.is_vendor else access

    def for_session(self, session: HeldSession) -> "ClaudeCli":
        env, settings = self.environment(), read_settings(self.home)
        check_project(session, env, settings)
        return self.with_trace(trace_of(session, env, settings))

    def scratch_home(self, folder: Path) -> dict[str, str]:
        return {"CLAUDE_CONFIG_DIR": str(folder)}

    def withheld(self, env: dict[str, str]) -> set[str]:
        subscriber = "CLAUDE_CODE_OAUTH_TOKEN" in env
        own = self.access(env).address and not subscriber
        vendors = env.get("ANTHROPIC_API_KEY", "").startswith("sk-ant-")
        return set() if own and not vendors else {"ANTHROPIC_API_KEY"}

    def runs_key_command(self) -> bool:
        return bool(read_settings(self.home).key_commands())

    def login(self, env: dict[str, str]) -> Login:
        finished = self.start(["auth", "status"], self.environment(env))
        auth = decode_or_none(_AUTH, finished.stdout) or _Auth()
        if finished.status or not auth.logged_in:
            return Login(False, f"not logged in: run `{self.in_home(self.login_command)}`")
        if auth.api_key_source:
            return Login(True, f"an API key ({auth.api_key_source}) pays by the token")
        known = filter(None, (auth.email, auth.subscription_type, auth.auth_method))
        return Login(True, f"paid by this login: {', '.join(known) or 'unnamed'}")

    @cached_property
    def _help(self) -> str:
        return self.probe("--help").stdout.decode(errors="replace")

    def ask(self, request: AgentCall) -> Reply:
        arguments = ["-p", "--output-format", "json"]
        env = self.environment()
        model = self.tuning.model
        settings = json.dumps(_KEEP_HISTORY)
        if request.instructions is not None:
            system = self.write_instructions(request)
            arguments += [*self._lockdown(), "--system-prompt-file", system]
            # `claude -p` ignores all of settings.json if one value is invalid, so pass the
            # provider's variables and key commands explicitly.
            own = read_settings(self.home)
            env |= own.variables() | _NO_ATTACHMENTS_FEW_RETRIES
            if commands := own.key_commands():
                # A command may hold a key, and other users can read a command line.
                settings = str(request.folder / "settings.json")
                Path(settings).write_text(json.dumps(_KEEP_HISTORY | commands), "utf-8")
            model = model or self._usual_model(env)
        options = {
            "--settings": settings,
            "--model": model,
            "--effort": self.tuning.effort,
            "--json-schema": request.schema and json.dumps(request.schema, separators=(",", ":")),
            "--resume": request.resume,
        }
        for flag, value in options.items():
            arguments += [flag, value] if value else []
        if request.cwd is None:
            arguments.append("--no-session-persistence")
        return self._reply(self.send(request, arguments, env))

    def _usual_model(self, env: dict[str, str]) -> str:
        """Return the model to use if none is set.

        For Anthropic it is Sonnet, as the CLI's default may be the most expensive. Other providers
        may lack Sonnet, so prefer the user's or the session's model.
        """
        if self.access(env).is_vendor:
            return "sonnet"
        settings = read_settings(self.home)
        chosen = (env | settings.variables()).get("ANTHROPIC_MODEL") or settings.model
        return chosen or self.trace.model or "sonnet"

    def _lockdown(self) -> list[str]:
        flags = ["--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
        no_hooks = ["--safe-mode"] if "--safe-mode" in self._help else ["--setting-sources", ""]
        return [*flags, "--max-turns", str(MAX_STEPS), *no_hooks]

    def _reply(self, finished: Finished) -> Reply:
        if error := cut_short(self.name, finished):
            raise error
        last_line = finished.stdout.strip().rpartition(b"\n")[2]
        output = decode_or_none(_OUTPUT, finished.stdout) or decode_or_none(_OUTPUT, last_line)
        result = output[-1] if isinstance(output, list) and output else output
        if not isinstance(result, _Result):
            raise self.failed(f"exit status {finished.status}. {finished.last_words}")
        if result.is_error or finished.status:
            said = " ".join([result.result or "", *result.errors])
            signs = f"{result.api_error} status {result.api_error_status}"
            raise self.failed(said, result.spent(), signs)
        answer = result.structured_output
        text = (result.result or "") if answer is None else json.dumps(answer, ensure_ascii=False)
        return Reply(text, result.spent(), result.session_id)

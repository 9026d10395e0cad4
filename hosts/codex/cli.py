"""Calls `codex exec`."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec

from hosts.base.access import Access, HeldSession, Trace, is_gateway, must_wait
from hosts.base.agent import AgentCall, Login, Reply, Usage
from hosts.calling.failures import cut_short, failure, recognise
from hosts.calling.process import Finished
from hosts.calling.program import Program
from hosts.codex.access import provider_for
from hosts.codex.provider import VENDOR, Provider, read_dotenv, read_profiles, read_provider, toml
from hosts.reading.rows import decode_or_none
from hosts.reading.settings import read_json

_SIGNS = {
    "session_expired": r"no rollout found|thread not found|no saved session",
    "agent_logged_out": r"missing environment variable",
    "agent_offline": r"waiting for network|error sending request|stream disconnected",
    "agent_misconfigured": r"unknown (feature|configuration|variant)|error loading config|"
    r"model_providers|no prompt provided",
}
_LOCAL = ("ollama", "lmstudio")
_VENDOR_KEYS = ("OPENAI_API_KEY", "CODEX_API_KEY")
_LOG_REQUESTS = {"RUST_LOG": "error,codex_otel.trace_safe=info"}
"""Makes Codex log each request's token counts (not its text), as it prints no event for one."""
_LOG_LINE = re.compile(rb"^.* codex_otel\.trace_safe: .*\n", re.MULTILINE)
_LOGGED_TOKENS = re.compile(rb"input_token_count=(\d+) output_token_count=(\d+)")
_SANDBOX = (
    "sandbox_mode=read-only",
    "approval_policy=never",
    "web_search=disabled",
    "project_doc_max_bytes=0",
    "features.shell_tool=false",
)
# An unknown key or feature is fatal, so each of these is passed only to a version that takes it.
_SETTINGS = (
    "agents.enabled=false",
    "skills.include_instructions=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
)
_FEATURES = (
    "view_image",
    "apps",
    "plugins",
    "hooks",
    "codex_hooks",
    "goals",
    "image_generation",
    "sleep_tool",
    "shell_snapshot",
    "unbounded_connection_retries",
    "multi_agent",
)


class _Said(msgspec.Struct):
    type: str = ""
    text: str = ""
    message: str = ""


class _Tokens(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None


class _Event(_Said):
    thread_id: str | None = None
    item: _Said | None = None
    error: _Said | None = None
    usage: _Tokens | None = None


class _Account(msgspec.Struct):
    account_id: str


class _Stored(msgspec.Struct):
    tokens: _Account | None = None


_EVENT = msgspec.json.Decoder(_Event)


def strict(schema: object) -> object:
    """Convert a schema for OpenAI's strict mode: all properties required, and no length limits."""
    if isinstance(schema, list):
        return [strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {k: strict(v) for k, v in schema.items() if k not in ("minLength", "maxLength")}
    if schema.get("type") == "object":
        result |= {"required": list(schema["properties"]), "additionalProperties": False}
    return result


def _overrides(settings: list[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


class CodexCli(Program):
    name = "codex"
    package = "@openai/codex"
    login_command = "codex login"
    signs = _SIGNS
    job_variables = ("OPENAI_BASE_URL", "CODEX_OSS_BASE_URL", "CODEX_OSS_PORT")
    step_mark = b"event.kind=response.completed input_token_count="

    session_provider: Provider | None = None
    """The provider of the session being analysed, if it is not the default one."""

    def _provider(self) -> Provider:
        return self.session_provider or read_provider(self.home)

    def access(self, env: Mapping[str, str]) -> Access:
        provider, env = self._provider(), {**env, **read_dotenv(self.home)}
        has_key = any(map(env.get, _VENDOR_KEYS))
        if provider.name != VENDOR:
            variable = provider.key_variable
            has_key = not variable or variable in env | provider.secrets
            local = env.get("CODEX_OSS_BASE_URL", "") if provider.name in _LOCAL else ""
            return Access(provider.name, provider.base_url or local, has_key)
        if is_gateway(provider.base_url, "openai.com"):
            # A gateway set in config.toml is assumed to use the login in the same home's auth.json.
            return Access("", provider.base_url, has_key or (self.home / "auth.json").exists())
        if is_gateway(env.get("OPENAI_BASE_URL"), "openai.com"):
            return Access("", env["OPENAI_BASE_URL"], has_key)
        account = read_json(self.home / "auth.json", _Stored).tokens
        return Access(login=f"account {account.account_id[:8]}" if account else "")

    def for_session(self, session: HeldSession) -> "CodexCli":
        provider = provider_for(session, self.home)
        if provider is None:
            return self.with_trace(Trace(choice=self._provider().name))
        cli = self.with_trace(Trace(provider.model, provider.name))
        # Override sca's configured model, which is meant for the default provider.
        cli.session_provider, cli.tuning = provider, replace(self.tuning, model=provider.model)
        if provider.key_variable and not cli.access(cli.environment()).has_key:
            raise must_wait(
                f"Its provider {provider.name!r} needs {provider.key_variable}, which is not set.",
                f"Set it in {self.home / '.env'}.",
            )
        return cli

    def scratch_home(self, folder: Path) -> dict[str, str]:
        return {"CODEX_HOME": str(folder)}

    def withheld(self, env: dict[str, str]) -> set[str]:
        provider = self._provider()
        keys = set(_VENDOR_KEYS) - {provider.key_variable}
        address = provider.base_url or env.get("OPENAI_BASE_URL")
        own = provider.name == VENDOR and is_gateway(address, "openai.com")
        if own and not (self.home / "auth.json").exists():
            return {name for name in keys if env.get(name, "").startswith("sk-")}
        return keys

    def runs_key_command(self) -> bool:
        return any(config.has_key_command() for config in read_profiles(self.home))

    def secret_variables(self) -> tuple[str, ...]:
        names = {*_VENDOR_KEYS, "CODEX_ACCESS_TOKEN"}
        keys = {config.provider().key_variable or "" for config in read_profiles(self.home)} - {""}
        # For a non-default home, omit its providers' keys, so that calls still get them.
        return tuple(sorted(names - keys if self.home_variables else names | keys))

    def login(self, env: dict[str, str]) -> Login:
        env = self.environment(env)
        finished = self.start(["login", "status"], env)
        provider = self._provider()
        if provider.key_variable is not None:
            if self.access(env).has_key:
                return Login(True, "paid by the provider in Codex's config.toml")
            dotenv = self.home / ".env"
            return Login(False, f"its provider needs {provider.key_variable}: set it in {dotenv}")
        if "CODEX_API_KEY" in env:
            return Login(True, "an API key (CODEX_API_KEY) pays by the token")
        if finished.status:
            return Login(False, f"not logged in: run `{self.in_home(self.login_command)}`")
        # The text may show part of a key, so it is not passed on.
        keyed = b"API key" in finished.stdout + finished.stderr
        return Login(True, "a stored API key pays by the token" if keyed else "paid by its login")

    @cached_property
    def _help(self) -> str:
        return self.probe("exec", "--help").stdout.decode(errors="replace")

    @cached_property
    def _switches(self) -> list[str]:
        listing = self.probe("features", "list")
        if listing.status:
            raise failure("agent_misconfigured", self.name, listing.last_words).before_any_call()
        known = {
            line.partition(" ")[0] for line in listing.stdout.decode(errors="replace").split("\n")
        }
        features = [f"features.{name}=false" for name in _FEATURES if name in known]
        return features + [
            s for s in _SETTINGS if not self.probe("-c", s, "features", "list").status
        ]

    def ask(self, request: AgentCall) -> Reply:
        answer = request.folder / "answer.txt"
        answer.unlink(missing_ok=True)
        arguments = ["exec", *(["resume"] if request.resume else [])]
        arguments += ["--skip-git-repo-check", "--json", "-o", str(answer)]
        env = self.environment()
        settings = []
        if request.instructions is not None:
            provider = self._provider()
            env |= provider.secrets | _LOG_REQUESTS
            arguments += ["--ignore-user-config", "--ignore-rules"]
            settings += [*provider.settings, *_SANDBOX, *self._switches]
            settings.append(f"model_instructions_file={toml(self.write_instructions(request))}")
        if self.tuning.model:
            arguments += ["--model", self.tuning.model]
        if self.tuning.effort:
            settings.append(f"model_reasoning_effort={toml(self.tuning.effort)}")
        if request.schema:
            schema = request.folder / "schema.json"
            schema.write_text(json.dumps(strict(request.schema)))
            arguments += ["--output-schema", str(schema)]
        if request.cwd is None:
            arguments.append("--ephemeral")
        elif "--thread-source" in self._help:
            arguments += ["--thread-source", "sca"]
        arguments += [*_overrides(settings), *([request.resume] if request.resume else []), "-"]
        return self._reply(self.send(request, arguments, env), answer)

    def _reply(self, finished: Finished, answer: Path) -> Reply:
        logged = (Usage(int(a), int(b)) for a, b in _LOGGED_TOKENS.findall(finished.stderr))
        spent = sum(logged, Usage())
        finished = replace(finished, stderr=_LOG_LINE.sub(b"", finished.stderr))
        events = [decode_or_none(_EVENT, line) or _Event() for line in finished.stdout.splitlines()]
        errors = [(e.error or e).message for e in events if e.type in ("error", "turn.failed")]
        said = (
            errors[-1][:400] if errors else f"exit status {finished.status}. {finished.last_words}"
        )
        # Some versions retry for ever when offline, so report such a timeout as `agent_offline`.
        offline = (
            finished.cut == "timeout" and errors and recognise(said, _SIGNS) == "agent_offline"
        )
        if not offline and (error := cut_short(self.name, finished, spent)):
            raise error
        if finished.status or offline or any(event.type == "turn.failed" for event in events):
            raise self.failed(said)
        used = next((event.usage for event in reversed(events) if event.usage), _Tokens())
        thread = next((event.thread_id for event in events if event.thread_id), None)
        text = answer.read_text("utf-8", "replace") if answer.exists() else ""
        return Reply(text, Usage(used.input_tokens, used.output_tokens), thread)

"""Calls `opencode run`."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

from hosts.base.access import WAITS, Access, HeldSession, must_wait
from hosts.base.agent import AgentCall, CallFailed, Login, Reply, Tuning
from hosts.base.errors import ScaError
from hosts.calling.failures import failure, history_at_risk
from hosts.calling.program import Program
from hosts.calling.scratch_home import scratch_folder, sharing
from hosts.opencode.access import last_chosen, trace_of
from hosts.opencode.database import stamps, uses_organisation
from hosts.opencode.output import reply_from
from hosts.opencode.settings import INLINE, read_settings
from hosts.reading.rows import decode_or_none

_LOGIN = "opencode auth login"
_SIGNS = {
    "session_expired": r"session not found",
    "prompt_too_long": r"ContextOverflowError",
    "answer_invalid": r"MessageOutputLengthError",
    "agent_out_of_quota": r"exceeded your current quota|insufficient.(quota|balance|credits)",
    "agent_logged_out": r"ProviderAuthError|API key is missing|provider\.auth",
    "agent_offline": r"cannot connect to API",
    "agent_misconfigured": r"Config\w*Error|config file at|Provider(Init|ModelNotFound)Error",
}
_NO_SUCH_MODEL = r"ModelNotFoundError|model not found|provider\.no-route|model unavailable"
"""OpenCode's error for an unknown model, and also for a provider that is not logged in."""
_AGENT = "sca-analysis"
_ADDRESSES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}
"""The providers whose libraries take a gateway's address from a variable."""


_LOCK_DOWN = {
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    # Without this, OpenCode downloads its plugin library into each new settings folder.
    "npm_config_offline": "true",
}
_TOOL_OUTPUT_SECONDS = 7 * 86400
"""At start-up, OpenCode deletes tool output that is older than this."""
_LOGINS = msgspec.json.Decoder(dict[str, msgspec.Raw])


@dataclass
class _Learnt:
    """Cached facts about OpenCode in one home. Asking it again would take seconds per session."""

    is_second_generation: bool | None = None
    missing_models: set[str] = field(default_factory=set)


def _not_offered(model: str) -> ScaError:
    return must_wait(
        f"It was held with {model}, which OpenCode does not offer here.",
        f"Run `{_LOGIN}`, pass `--use-api-key opencode` for a key in a variable, or set `model` "
        "under [opencode] to another of that provider's. With OpenCode 2, sca can use only a key "
        "that its settings or a variable give.",
    )


def _waits_before_call(waits: ScaError) -> CallFailed:
    return CallFailed(WAITS, waits.message, waits.next_step).before_any_call()


class OpenCodeCli(Program):
    name = "opencode"
    package = "opencode-ai"
    login_command = _LOGIN
    signs = _SIGNS
    job_variables = (
        *_ADDRESSES.values(),
        *("AWS_PROFILE", "AWS_REGION", "AZURE_RESOURCE_NAME", "GOOGLE_CLOUD_PROJECT"),
        "VERTEX_LOCATION",
    )
    step_mark = b'{"type":"step_start"'

    def __init__(
        self, home: Path, tuning: Tuning, home_variables: Mapping[str, str], database: Path
    ) -> None:
        super().__init__(home, tuning, home_variables)
        self._database = database
        self._learnt = _Learnt()

    def _in_home(self, env: Mapping[str, str]) -> dict[str, str]:
        return {**env, **self.home_variables}

    def _model(self, env: Mapping[str, str]) -> str | None:
        """The model to call. With none named, OpenCode may choose one of its own hosted models."""
        env = self._in_home(env)
        chosen = self.trace.model or self.tuning.model
        return chosen or read_settings(env).model_name or last_chosen(env)

    def _access_to(self, model: str, env: Mapping[str, str]) -> Access:
        name, _, model = model.partition("/")
        provider = read_settings(self._in_home(env)).provider_named(name)
        address = provider.address(env, model) or env.get(_ADDRESSES.get(name, ""), "")
        has_key = all(map(env.get, provider.variables()))
        return Access(name, address, bool(address) and has_key)

    def access(self, env: Mapping[str, str]) -> Access:
        return self._access_to(self._model(env) or "", env)

    def every_access(self, env: Mapping[str, str]) -> list[Access]:
        names = {*_ADDRESSES, *read_settings(self._in_home(os.environ)).provider_names}
        return [self._access_to(name, env) for name in sorted(names)]

    def scratch_home(self, folder: Path) -> dict[str, str]:
        moved = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
        places = {name: str(folder / name) for name in moved} | {"OPENCODE_TEST_HOME": str(folder)}
        return places | {
            "OPENCODE_CONFIG": "",
            "OPENCODE_CONFIG_DIR": str(folder / "XDG_CONFIG_HOME" / self.name),
            "OPENCODE_DB": ":memory:",
        }

    def _is_second_generation(self) -> bool:
        if self._learnt.is_second_generation is None:
            self._learnt.is_second_generation = bool(re.match(r"\D*([2-9]|\d\d)", self.version()))
        return self._learnt.is_second_generation

    def for_session(self, session: HeldSession) -> Self:
        if self.home.name != self.name:
            raise must_wait(
                f"It comes from {self.home}, and OpenCode can use only a folder named opencode.",
                "Move it to one.",
            )
        if self._database.is_file() and uses_organisation(str(self._database)):
            raise must_wait(
                "OpenCode takes settings from your organisation, which may name a gateway. A call "
                "that keeps no session does not get those."
            )
        trace = trace_of(session, self.tuning.model, self.environment())
        if trace.model in self._learnt.missing_models:
            raise _not_offered(str(trace.model))
        return self.with_trace(trace)

    def _named_variables(self, env: Mapping[str, str]) -> set[str]:
        own = read_settings(self._in_home(env))
        providers = map(own.provider_named, own.provider_names)
        return {name for each in providers for name in (*each.variables(), *each.key_variables())}

    def withheld(self, env: dict[str, str]) -> set[str]:
        """Name the API keys to remove: all but those that the settings or a gateway need."""
        gateways = (each.provider for each in self.every_access(env) if each.address)
        prefixes = tuple(f"{name.upper().replace('-', '_')}_" for name in gateways)
        keys = {name for name in env if name.endswith("_API_KEY") and not name.startswith(prefixes)}
        return keys - self._named_variables(env)

    def secret_variables(self) -> tuple[str, ...]:
        names = {INLINE, "OPENCODE_AUTH_CONTENT", "GITHUB_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"}
        names |= {name for name in os.environ if name.endswith("_API_KEY")}
        named = self._named_variables(os.environ)
        # For a non-default home, omit the keys its settings name, so that calls still get them.
        return tuple(sorted(names - named if self.home_variables else names | named))

    def login(self, env: dict[str, str]) -> Login:
        env = self.environment(env)
        stored = self.home / "auth.json"
        names = set(decode_or_none(_LOGINS, stored.read_bytes()) or () if stored.is_file() else ())
        own = read_settings(env)
        for name in own.provider_names:
            provider = own.provider_named(name)
            if provider.route("")[0] and all(map(env.get, provider.variables())):
                names.add(name)
        if names:
            return Login(True, f"paid by each session's provider: {', '.join(sorted(names))}")
        if self.tuning.use_api_key and any(name.endswith("_API_KEY") for name in env):
            return Login(True, "an API key pays by the token")
        return Login(False, f"no provider is logged in: run `{self.in_home(_LOGIN)}`")

    def _history_for(self, request: AgentCall) -> str:
        """Return OPENCODE_DB for a tool-less call. A resumed session uses the database it is in."""
        if request.cwd is None:
            return ":memory:"
        is_users = any(stamps([f"{self._database}#{request.resume}"]))
        return str(self._database if is_users else request.cwd / "opencode.db")

    @contextmanager
    def _locked_down(self, request: AgentCall, model: str) -> Iterator[dict[str, str]]:
        """Yield the environment for a tool-less call, with only `model`'s provider and login."""
        env, name = self.environment(), model.partition("/")[0]
        route = read_settings(env).route_to(name)
        if "providers" in route and not self._is_second_generation():
            raise _waits_before_call(_not_offered(model))
        system = self.write_instructions(request, with_schema=True)
        agent = {"mode": "primary", "prompt": f"{{file:{system}}}", "permission": {"*": "deny"}}
        quiet = {"share": "disabled", "snapshot": False, "compaction": {"auto": False}}
        inline = {**route, **quiet, "enabled_providers": [name], "agent": {_AGENT: agent}}
        # OpenCode 2 keeps its logins in the database, so its auth.json may be out of date.
        logins = [] if self._is_second_generation() else ["auth.json"]
        with scratch_folder(request.folder) as scratch:
            own = self.scratch_home(scratch) | {"OPENCODE_DB": self._history_for(request)}
            with sharing(self.home, Path(own["XDG_DATA_HOME"], self.name), logins):
                yield env | own | _LOCK_DOWN | {INLINE: json.dumps(inline, ensure_ascii=False)}

    def _run(
        self, request: AgentCall, model: str | None, flags: list[str], env: dict[str, str]
    ) -> Reply:
        arguments = ["run", "--format", "json", "--print-logs", *flags]
        options = {"-m": model, "--variant": self.tuning.effort, "--session": request.resume}
        if self._is_second_generation():
            # Without --standalone, OpenCode 2 starts a server that keeps running after the call.
            arguments += ["--standalone", "--log-level=error"]
            if (effort := options.pop("--variant")) and model:
                options["-m"] = f"{model}#{effort}"
        else:
            arguments += ["--log-level=ERROR", *["--pure"] * bool(flags)]
        for option, value in options.items():
            arguments += [option, value] if value else []
        # OpenCode uses PWD in preference to its real working directory.
        env = env | {"PWD": str(request.cwd or request.folder)}
        return reply_from(self.send(request, arguments, env), self)

    def ask(self, request: AgentCall) -> Reply:
        if request.instructions is None:
            oldest = time.time() - _TOOL_OUTPUT_SECONDS
            if due := [p for p in self.home.glob("tool-output/*") if p.stat().st_mtime < oldest]:
                raise history_at_risk(self.name, due)
            return self._run(request, self.tuning.model, [], self.environment())
        if not (model := self._model(self.environment())):
            said = 'no model is named. Set `model = "PROVIDER/MODEL"` under [opencode].'
            raise failure("agent_misconfigured", self.name, said).before_any_call()
        try:
            with self._locked_down(request, model) as env:
                # Without a title, OpenCode asks a second model for one.
                return self._run(request, model, ["--agent", _AGENT, "--title", "sca"], env)
        except CallFailed as error:
            if not (self.trace.model and re.search(_NO_SUCH_MODEL, error.message, re.I)):
                raise
        self._learnt.missing_models.add(model)
        raise _waits_before_call(_not_offered(model))

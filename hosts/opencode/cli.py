"""Calls `opencode run`."""

import copy
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

from hosts.access import WAITS, Access, HeldSession, must_wait
from hosts.agent import AgentCall, CallFailed, Login, Reply, Tuning
from hosts.errors import ScaError
from hosts.failures import cut_short, failure
from hosts.opencode import settings
from hosts.opencode.access import check_provider, held_with, last_chosen
from hosts.opencode.database import uses_organisation
from hosts.opencode.failures import NO_SUCH_MODEL
from hosts.opencode.output import last_words, reply_from
from hosts.opencode.settings import INLINE, Table, read_settings
from hosts.program import Program
from hosts.reader import decode_or_none

_LOGIN = "opencode auth login"
_AGENT = "sca-analysis"
_ADDRESSES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}
"""The providers whose libraries take a gateway's address from a variable."""
_LOCK_DOWN = dict.fromkeys(
    (
        "OPENCODE_DISABLE_PROJECT_CONFIG",
        "OPENCODE_DISABLE_CLAUDE_CODE",
        "OPENCODE_DISABLE_EXTERNAL_SKILLS",
        "OPENCODE_DISABLE_AUTOUPDATE",
    ),
    "1",
)
_NO_HISTORY = {"OPENCODE_DB": ":memory:"}


class _Resolved(msgspec.Struct):
    mcp: dict[str, msgspec.Raw] = {}


_RESOLVED = msgspec.json.Decoder(_Resolved)
_LOGINS = msgspec.json.Decoder(dict[str, msgspec.Raw])


@dataclass
class _Learnt:
    """What the program has said about one home. Asking again would take seconds a session."""

    servers: list[str] | None = None
    missing_models: set[str] = field(default_factory=set)


def _not_offered(model: str) -> ScaError:
    return must_wait(
        f"It was held with {model}, which OpenCode does not offer here.",
        f"Run `{_LOGIN}`, pass `--use-api-key opencode` for a key in a variable, or set `model` "
        "under [opencode] to another of that provider's.",
    )


def _before_call(error: CallFailed) -> CallFailed:
    error.started = False
    return error


class OpenCodeCli(Program):
    name = "opencode"
    package = "opencode-ai"

    def __init__(
        self, home: Path, tuning: Tuning, home_variables: Mapping[str, str], database: Path
    ) -> None:
        super().__init__(home, tuning, home_variables)
        self._database = database
        self._learnt = _Learnt()

    def _in_home(self, env: Mapping[str, str]) -> dict[str, str]:
        return {**env, **self.home_variables}

    def _model(self, env: Mapping[str, str]) -> str | None:
        """Left to choose for itself, OpenCode may call one of its own free hosted models."""
        env = self._in_home(env)
        return (
            self.session_model or self.tuning.model or read_settings(env).model or last_chosen(env)
        )

    def _access_to(self, name: str, env: Mapping[str, str]) -> Access:
        provider = read_settings(self._in_home(env)).provider_named(name)
        address = provider.address(env) or env.get(_ADDRESSES.get(name, ""), "")
        has_key = all(map(env.get, provider.variables()))
        return Access(name, address, bool(address) and has_key)

    def access(self, env: Mapping[str, str]) -> Access:
        return self._access_to((self._model(env) or "").partition("/")[0], env)

    def every_access(self, env: Mapping[str, str]) -> list[Access]:
        names = {*_ADDRESSES, *read_settings(self._in_home(os.environ)).provider}
        return [self._access_to(name, env) for name in sorted(names)]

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
        model = held_with(session)
        provider = model.partition("/")[0]
        check_provider(provider, session, self.environment())
        cli = copy.copy(self)
        is_providers = (self.tuning.model or "").startswith(f"{provider}/")
        cli.session_model = self.tuning.model if is_providers else model
        if cli.session_model in self._learnt.missing_models:
            raise _not_offered(cli.session_model)
        return cli

    def _named_variables(self, env: Mapping[str, str]) -> set[str]:
        providers = read_settings(self._in_home(env)).provider.values()
        return {name for each in providers for name in (*each.variables(), *each.env)}

    def withheld(self, env: dict[str, str]) -> set[str]:
        """A key stays if the user's settings name it, or if its provider has a gateway."""
        gateways = (each.provider for each in self.every_access(env) if each.address)
        prefixes = tuple(f"{name.upper().replace('-', '_')}_" for name in gateways)
        keys = {name for name in env if name.endswith("_API_KEY") and not name.startswith(prefixes)}
        return keys - self._named_variables(env)

    def job_variables(self) -> tuple[str, ...]:
        clouds = ("AWS_PROFILE", "AWS_REGION", "AZURE_RESOURCE_NAME", "GOOGLE_CLOUD_PROJECT")
        return (*_ADDRESSES.values(), *clouds, "VERTEX_LOCATION")

    def secret_variables(self) -> tuple[str, ...]:
        names = {INLINE, "OPENCODE_AUTH_CONTENT", "GITHUB_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"}
        names |= {name for name in os.environ if name.endswith("_API_KEY")}
        named = self._named_variables(os.environ)
        # The settings that another home is called with name these, so they stay with it.
        return tuple(sorted(names - named if self.home_variables else names | named))

    def login(self, env: dict[str, str]) -> Login:
        env = self.environment(env)
        stored = self.home / "auth.json"
        names = set(decode_or_none(_LOGINS, stored.read_bytes()) or () if stored.is_file() else ())
        for name, provider in read_settings(env).provider.items():
            if provider.options and all(map(env.get, provider.variables())):
                names.add(name)
        if names:
            return Login(True, f"paid by each session's provider: {', '.join(sorted(names))}")
        if self.tuning.use_api_key and any(name.endswith("_API_KEY") for name in env):
            return Login(True, "an API key pays by the token")
        return Login(False, f"no provider is logged in: run `{self.in_home(_LOGIN)}`")

    def _servers(self, env: dict[str, str], folder: Path) -> list[str]:
        """The user's MCP servers. Each would start unless it is turned off by name."""
        if self._learnt.servers is None:
            # OpenCode exits before it has written more than 64 KiB to a pipe.
            question = ["debug", "config", "--pure"]
            finished = self.start(question, env | _NO_HISTORY, cwd=folder, through_file=True)
            resolved = decode_or_none(_RESOLVED, finished.stdout)
            if (cut := cut_short(self.name, finished)) and cut.blames_agent:
                raise _before_call(cut)
            if finished.status or resolved is None:
                said = f"`{' '.join(question)}` gave no settings: {last_words(finished)}"
                raise _before_call(failure("agent_misconfigured", self.name, said))
            self._learnt.servers = list(resolved.mcp)
        return self._learnt.servers

    def _locked_down(self, request: AgentCall, env: dict[str, str]) -> dict[str, str]:
        system = request.folder / "instructions.md"
        system.write_text(request.instructions_with_schema(), "utf-8")
        env = env | _LOCK_DOWN | (_NO_HISTORY if request.cwd is None else {})
        agent = {"mode": "primary", "prompt": f"{{file:{system}}}", "permission": {"*": "deny"}}
        own: Table = {
            "share": "disabled",
            "snapshot": False,
            "compaction": {"auto": False},
            "mcp": {name: {"enabled": False} for name in self._servers(env, request.folder)},
            "agent": {_AGENT: agent},
        }
        table = settings.merged(settings.inline_table(env), own)
        return env | {INLINE: json.dumps(table, ensure_ascii=False)}

    def ask(self, request: AgentCall) -> Reply:
        cwd = request.cwd or request.folder
        # OpenCode believes PWD over its real working directory.
        env = self.environment() | {"PWD": str(cwd)}
        arguments = ["run", "--format", "json", "--print-logs", "--log-level=ERROR"]
        model = self.session_model or self.tuning.model
        if request.instructions is not None:
            model = self._model(env)
            if not model:
                said = 'no model is named. Set `model = "PROVIDER/MODEL"` under [opencode].'
                raise _before_call(failure("agent_misconfigured", self.name, said))
            env = self._locked_down(request, env)
            # Without a title, OpenCode asks a second model for one.
            arguments += ["--pure", "--agent", _AGENT, "--title", "sca"]
        options = {"-m": model, "--variant": self.tuning.effort, "--session": request.resume}
        for option, value in options.items():
            arguments += [option, value] if value else []
        finished = self.start(arguments, env, request.prompt, cwd, request.timeout)
        try:
            return reply_from(finished, self.in_home(_LOGIN))
        except CallFailed as error:
            if not (self.session_model and re.search(NO_SUCH_MODEL, error.message, re.I)):
                raise
        self._learnt.missing_models.add(self.session_model)
        waits = _not_offered(self.session_model)
        raise _before_call(CallFailed(WAITS, waits.message, waits.next_step))

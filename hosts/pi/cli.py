"""Calls `pi -p`."""

import os
import shlex
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import msgspec

from hosts.base.access import Access, HeldSession, Trace, host_name, must_wait
from hosts.base.agent import AgentCall, Login, Reply, Tuning, Usage
from hosts.calling.failures import cut_short, failure, not_installed, recognise
from hosts.calling.process import Finished
from hosts.calling.program import Program
from hosts.calling.scratch_home import scratch_folder, sharing
from hosts.pi.access import held_with
from hosts.pi.extensions import extension_for
from hosts.pi.head import OWN_PREFIX
from hosts.pi.rows import Message, text_of
from hosts.pi.settings import read_settings
from hosts.reading.rows import rows_in

_SIGNS = {
    "session_expired": r"no session found matching",
    "agent_out_of_quota": r"^402\b",
    "agent_logged_out": r"^40[13]\b|no api key (found )?for|no models available|"
    r"authentication failed|token refresh failed",
    "agent_unavailable": r"^(408|429|5\d\d)\b",
    "agent_misconfigured": r"^404\b|unknown provider|ambiguous across providers|"
    r"invalid thinking level",
}
_LOGINS_AND_MODELS = ("auth.json", "models.json")
_LIST_MODELS = '{"type": "get_available_models"}\n'
_RUNS_NOTHING = (
    *("--no-extensions", "--no-mcp", "--no-approve", "--offline"),
    # This provider comes with pi, but is an extension.
    *("--extension", "builtin:llama.cpp"),
)
_LOCK_DOWN = (
    *_RUNS_NOTHING,
    *("--no-tools", "--no-skills", "--no-prompt-templates", "--no-context-files"),
    # Without this, the user's APPEND_SYSTEM.md is sent.
    *("--append-system-prompt", ""),
)
_PLAIN_VARIABLES = (
    *("AWS_PROFILE", "AWS_REGION", "AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_RESOURCE_NAME"),
    *("AZURE_OPENAI_API_VERSION", "AZURE_OPENAI_DEPLOYMENT_NAME_MAP"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
)
_TOKENS = (
    *("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "COPILOT_GITHUB_TOKEN", "HF_TOKEN"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    "AWS_BEARER_TOKEN_BEDROCK",
)


class _Cost(msgspec.Struct):
    total: float | None = None


class _Tokens(msgspec.Struct, rename="camel"):
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cost: _Cost | None = None

    def spent(self) -> Usage:
        read = self.input + self.cache_read + self.cache_write
        # pi reports a cost of zero for a model whose price it does not know.
        return Usage(read, self.output, (self.cost.total or None) if self.cost else None)


class _Answer(Message):
    usage: _Tokens | None = None


class _Event(msgspec.Struct):
    type: str
    id: str | None = None
    message: _Answer | None = None


class _Model(msgspec.Struct, rename="camel"):
    id: str
    provider: str
    base_url: str = ""


class _Models(msgspec.Struct):
    models: list[_Model]


class _Offered(msgspec.Struct):
    data: _Models


_EVENT = msgspec.json.Decoder(_Event)
_OFFERED = msgspec.json.Decoder(_Offered)


def _check_node(finished: Finished) -> None:
    if finished.status and b"SyntaxError: The requested module 'node:" in finished.stderr:
        raise not_installed("pi", "the `node` on PATH is too old", "Install Node 22.19 or later.")


class PiCli(Program):
    name = "pi"
    package = "@earendil-works/pi-coding-agent"
    login_command = "pi auth login PROVIDER"
    signs = _SIGNS
    job_variables = _PLAIN_VARIABLES
    step_mark = b'{"type":"turn_start"'

    def __init__(self, home: Path, tuning: Tuning, home_variables: Mapping[str, str]) -> None:
        super().__init__(home, tuning, home_variables)
        self._address = ""
        self._offered: list[list[_Model]] = []
        """A cache of pi's model list: empty, or one item. It is a list so that copies share it."""

    def scratch_home(self, folder: Path) -> dict[str, str]:
        return {"PI_CODING_AGENT_DIR": str(folder)}

    @contextmanager
    def _in_scratch_home(
        self, env: dict[str, str], parent: Path | None = None, with_sessions: bool = False
    ) -> Iterator[dict[str, str]]:
        """Yield `env` pointed at a temporary home with only the logins, models and settings."""
        with (
            scratch_folder(parent) as scratch,
            sharing(self.home, scratch, _LOGINS_AND_MODELS, ["sessions"] * with_sessions),
        ):
            # These are copied, since pi rewrites them.
            for name in ("settings.json", "models-store.json"):
                if (self.home / name).is_file():
                    shutil.copyfile(self.home / name, scratch / name)
            yield env | self.scratch_home(scratch)

    def _ask_for_models(self, env: dict[str, str]) -> list[_Model]:
        """Ask pi for the models available without user extensions, each with its base URL."""
        arguments = ["--mode", "rpc", "--no-session", *_RUNS_NOTHING]
        with self._in_scratch_home(env) as own:
            finished = self.start(arguments, own, _LIST_MODELS, open_until=b'"success"')
        _check_node(finished)
        if b"models.json error" in finished.stderr:
            cause = " ".join(finished.stderr[:200].decode(errors="replace").split())
            said = f"it rejects {self.home / 'models.json'}, with all its gateways. {cause}"
            raise failure("agent_misconfigured", self.name, said)
        for answer in rows_in(finished.stdout.split(b"\n"), _OFFERED):
            return answer.data.models
        if recognise(finished.last_words, _SIGNS) == "agent_logged_out":
            return []
        said = f"it did not list its models. {finished.last_words}".strip()
        raise cut_short(self.name, finished) or failure("agent_misconfigured", self.name, said)

    def _addresses(self, provider: str, model: str) -> set[str]:
        """The model's address or, if pi does not list it, those of the provider's other models."""
        if not self._offered:
            self._offered.append(self._ask_for_models(self.environment()))
        own = [each for each in self._offered[0] if each.provider == provider]
        named = [each for each in own if each.id == model.removeprefix(f"{provider}/")]
        return {host_name(each.base_url) for each in named or own if each.base_url}

    def access(self, env: Mapping[str, str]) -> Access:
        """Return the session's provider. pi takes its address and key from its own files."""
        named = (self.tuning.model or "").rpartition("/")[0].partition("/")[0]
        provider = self.trace.choice or named or read_settings(self.home).default_provider or ""
        return Access(provider, self._address, has_key=True)

    def for_session(self, session: HeldSession) -> Self:
        provider, held_model = held_with(session)
        model, doubt = self.tuning.model or held_model, ""
        configs = [self.home, *(folder / ".pi" for folder in session.settings_folders())]
        if found := extension_for(provider, configs):
            if found[1]:
                raise must_wait(
                    f"The extension {found[0]} sets up {provider}, and sca runs no extension.",
                    "Define that provider in pi's models.json instead.",
                )
            doubt = f"a provider that the extension {found[0]} sets up"
        addresses = self._addresses(provider, held_model) | self._addresses(provider, model)
        if len(addresses) > 1:
            raise must_wait(
                f"The models of {provider} have several addresses, and sca cannot tell that "
                f"{model} is at the one that {held_model} had.",
                "List the session's model in pi's models.json, and set no other `model` for sca.",
            )
        cli = self.with_trace(Trace(model, provider, doubt))
        cli.login_command = f"pi auth login {shlex.quote(provider)}"
        cli._address = next(iter(addresses), "")
        return cli

    def withheld(self, env: dict[str, str]) -> set[str]:
        """Return the `*_API_KEY` variables to drop: those not named in models.json or auth.json."""
        named = b""
        for name in ("models.json", "auth.json"):
            with suppress(OSError):
                named += (self.home / name).read_bytes()
        return {n for n in env if n.endswith("_API_KEY") and os.fsencode(n) not in named}

    def secret_variables(self) -> tuple[str, ...]:
        # For a non-default home, omit the keys that its files name, so that calls still get them.
        keys = self.withheld(dict(os.environ)) if self.home_variables else os.environ
        return (*sorted(name for name in keys if name.endswith("_API_KEY")), *_TOKENS)

    def version(self) -> str:
        finished = self.probe("--version")
        _check_node(finished)
        return finished.stdout.decode(errors="replace").strip()

    def login(self, env: dict[str, str]) -> Login:
        """Check the login by listing models. pi lists only those for which it has a credential."""
        providers = {each.provider for each in self._ask_for_models(self.environment(env))}
        if not providers:
            return Login(
                False, f"no provider is logged in: run `{self.in_home(self.login_command)}`"
            )
        return Login(True, f"paid by each session's provider: {', '.join(sorted(providers))}")

    def ask(self, request: AgentCall) -> Reply:
        arguments = ["-p", "--mode", "json"]
        if request.instructions is not None:
            system = self.write_instructions(request, with_schema=True)
            arguments += [*_LOCK_DOWN, "--system-prompt", system]
        options = {
            "--provider": self.trace.choice,
            "--model": self.trace.model or self.tuning.model,
            "--thinking": self.tuning.effort,
            "--session": request.resume,
        }
        for flag, value in options.items():
            arguments += [flag, value] if value else []
        if request.cwd is None:
            arguments.append("--no-session")
        elif not request.resume:
            arguments += ["--session-id", f"{OWN_PREFIX}{uuid.uuid4().hex}"]
        if request.instructions is None:
            return self._reply(self.send(request, arguments, self.environment()))
        with self._in_scratch_home(self.environment(), request.folder, bool(request.cwd)) as env:
            return self._reply(self.send(request, arguments, env))

    def _reply(self, finished: Finished) -> Reply:
        _check_node(finished)
        events = list(rows_in(finished.stdout.split(b"\n"), _EVENT))
        turns = [event.message for event in events if event.type == "turn_end" and event.message]
        usage = sum((turn.usage.spent() for turn in turns if turn.usage), Usage())
        if error := cut_short(self.name, finished, usage):
            raise error
        # A request that failed leaves the exit status at zero.
        if turns and not finished.status and turns[-1].stop_reason not in ("error", "aborted"):
            session_id = next((event.id for event in events if event.type == "session"), None)
            return Reply(text_of(turns[-1].blocks()), usage, session_id)
        said = (turns[-1].error_message if turns else None) or finished.last_words
        raise self.failed(said or f"exit status {finished.status}.", usage)

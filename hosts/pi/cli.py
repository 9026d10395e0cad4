"""Calls `pi -p`."""

import os
import shlex
import uuid
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import Self

import msgspec

from hosts.access import Access, HeldSession
from hosts.agent import AgentCall, Login, Reply, Usage
from hosts.failures import cut_short, failure, not_installed, recognise
from hosts.pi.access import check_extensions, held_with
from hosts.pi.failures import SIGNS
from hosts.pi.head import OWN_PREFIX
from hosts.pi.rows import Message, text_of
from hosts.pi.settings import address_of, read_settings
from hosts.process import Finished
from hosts.program import Program
from hosts.rows import rows_in

_LOGIN = "pi auth login PROVIDER"
_RUNS_NOTHING = ("--no-extensions", "--no-mcp", "--no-approve", "--offline")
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


_EVENT = msgspec.json.Decoder(_Event)


def _check_node(finished: Finished) -> None:
    if finished.status and b"SyntaxError: The requested module 'node:" in finished.stderr:
        raise not_installed("pi", "the `node` on PATH is too old", "Install Node 22.19 or later.")


class PiCli(Program):
    name = "pi"
    package = "@earendil-works/pi-coding-agent"
    _provider: str | None = None

    def access(self, env: Mapping[str, str]) -> Access:
        """pi pairs each address with its key in its own files, whatever the shell holds."""
        named = (self.tuning.model or "").rpartition("/")[0].partition("/")[0]
        provider = self._provider or named or read_settings(self.home).default_provider or ""
        return Access(provider, address_of(self.home, provider), has_key=True)

    def for_session(self, session: HeldSession) -> Self:
        provider, model = held_with(session)
        check_extensions(provider, session, self.home)
        cli = copy(self)
        cli._provider, cli.session_model = provider, self.tuning.model or model
        return cli

    def withheld(self, env: dict[str, str]) -> set[str]:
        """Every vendor's key, unless this home's own files name the variable."""
        named = b""
        for name in ("models.json", "auth.json"):
            with suppress(OSError):
                named += (self.home / name).read_bytes()
        return {n for n in env if n.endswith("_API_KEY") and os.fsencode(n) not in named}

    def job_variables(self) -> tuple[str, ...]:
        return _PLAIN_VARIABLES

    def secret_variables(self) -> tuple[str, ...]:
        # A variable that another home's files name stays with that home.
        keys = self.withheld(dict(os.environ)) if self.home_variables else os.environ
        return (*sorted(name for name in keys if name.endswith("_API_KEY")), *_TOKENS)

    def version(self) -> str:
        finished = self.probe("--version")
        _check_node(finished)
        return finished.stdout.decode(errors="replace").strip()

    def login(self, env: dict[str, str]) -> Login:
        """pi lists only the models of providers for which it has a login or a key."""
        listed = self.start(["--list-models", *_RUNS_NOTHING], self.environment(env))
        _check_node(listed)
        table = [line.split() for line in listed.stdout.decode(errors="replace").splitlines()]
        if listed.status or not table or table[0][:2] != ["provider", "model"]:
            return Login(False, f"no provider is logged in: run `{self.in_home(_LOGIN)}`")
        providers = ", ".join(sorted({row[0] for row in table[1:] if row}))
        return Login(True, f"paid by each session's provider: {providers}")

    def ask(self, request: AgentCall) -> Reply:
        arguments = ["-p", "--mode", "json"]
        if request.instructions is not None:
            system = request.folder / "instructions.md"
            system.write_text(request.instructions_with_schema(), "utf-8")
            arguments += [*_LOCK_DOWN, "--system-prompt", str(system)]
        options = {
            "--provider": self._provider,
            "--model": self.session_model or self.tuning.model,
            "--thinking": self.tuning.effort,
            "--session": request.resume,
        }
        for flag, value in options.items():
            arguments += [flag, value] if value else []
        if request.cwd is None:
            arguments.append("--no-session")
        elif not request.resume:
            arguments += ["--session-id", f"{OWN_PREFIX}{uuid.uuid4().hex}"]
        cwd = request.cwd or request.folder
        env = self.environment()
        return self._reply(self.start(arguments, env, request.prompt, cwd, request.timeout))

    def _reply(self, finished: Finished) -> Reply:
        if error := cut_short(self.name, finished):
            raise error
        _check_node(finished)
        events = list(rows_in(finished.stdout.split(b"\n"), _EVENT))
        turns = [event.message for event in events if event.type == "turn_end" and event.message]
        usage = sum((turn.usage.spent() for turn in turns if turn.usage), Usage())
        # A request that failed leaves the exit status at zero.
        if turns and not finished.status and turns[-1].stop_reason not in ("error", "aborted"):
            session_id = next((event.id for event in events if event.type == "session"), None)
            return Reply(text_of(turns[-1].blocks()), usage, session_id)
        said = (turns[-1].error_message if turns else None) or finished.last_words
        code = recognise(said, SIGNS) or "agent_crashed"
        login = self.in_home(_LOGIN.replace("PROVIDER", shlex.quote(self._provider or "PROVIDER")))
        error = failure(code, self.name, said[:400] or f"exit status {finished.status}.", login)
        error.usage = usage
        raise error

"""Calls `gemini`, with the prompt on stdin."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from hosts.base.access import Access, HeldSession, Trace, must_wait
from hosts.base.agent import AgentCall, Login, Reply, Usage
from hosts.calling.failures import cut_short
from hosts.calling.process import Finished
from hosts.calling.program import Program
from hosts.gemini import access
from hosts.gemini.chats import model_of
from hosts.gemini.clean_up import check_nothing_is_due
from hosts.gemini.lockdown import locked_down
from hosts.gemini.settings import read_settings
from hosts.gemini.words import OWN_PROMPT
from hosts.reading.rows import decode_or_none
from hosts.reading.settings import read_json

_SIGNS = {
    "session_expired": r"invalid session identifier|no previous sessions|error resuming session",
    "agent_looping": r"max session turns",
    "model_refused": r"(response|prompt|content) (was |is )?blocked|safety|recitation|prohibited",
    "prompt_too_long": r"input token count.{0,40}exceeds",
    "agent_out_of_quota": r"exhausted your",
    "agent_logged_out": r"api key (not valid|expired)|status 41\b|error authenticating|"
    r"manual authorization is required|could not load the default credentials",
    "agent_offline": r"fetch failed|econnrefused|enotfound|etimedout|eai_again",
    "agent_misconfigured": r"not running in a trusted directory|status 52\b|"
    r"required one_of .tool_type.|requested entity was not found|location is not supported",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class _Tokens(msgspec.Struct):
    prompt: int = 0
    candidates: int = 0
    thoughts: int = 0


class _Model(msgspec.Struct):
    tokens: _Tokens


class _Stats(msgspec.Struct):
    models: dict[str, _Model] = {}


class _Error(msgspec.Struct):
    message: str = ""
    code: int | str | None = None


class _Result(msgspec.Struct):
    response: str | None = None
    session_id: str | None = None
    stats: _Stats | None = None
    error: _Error | None = None

    def spent(self) -> Usage:
        used = [model.tokens for model in self.stats.models.values()] if self.stats else []
        return sum((Usage(each.prompt, each.candidates + each.thoughts) for each in used), Usage())


class _Accounts(msgspec.Struct):
    active: str | None = None


_RESULT = msgspec.json.Decoder(_Result)


def _last_object(output: bytes) -> _Result | None:
    """The indented JSON that ends a stream, after any warnings and stack traces."""
    return decode_or_none(_RESULT, output[output.rfind(b"\n{") + 1 :])


class GeminiCli(Program):
    name = "gemini"
    package = "@google/gemini-cli"
    login_command = "gemini"
    signs = _SIGNS
    job_variables = access.PLAIN_VARIABLES
    secrets = access.SECRET_VARIABLES

    def _with_stored(self, env: Mapping[str, str]) -> dict[str, str]:
        return access.stored_variables(self.home) | dict(env)

    def access(self, env: Mapping[str, str]) -> Access:
        selected = read_settings(self.home).login_type
        found = access.access_of(self._with_stored(env), selected)
        login = access.key_in_shell(env, self.home, selected)
        if not login and selected == access.GOOGLE_LOGIN:
            login = read_json(self.home / "google_accounts.json", _Accounts).active or ""
        return replace(found, login=login or selected or "") if found.is_vendor else found

    def scratch_home(self, folder: Path) -> dict[str, str]:
        return {"GEMINI_CLI_HOME": str(folder)}

    def for_session(self, session: HeldSession) -> "GeminiCli":
        if self.home.name != ".gemini":
            raise must_wait(f"It comes from {self.home}, and Gemini CLI runs only in a `.gemini`.")
        access.check_project(session, self.environment(), self.home)
        if self.tuning.model:
            return self
        models = (model_of(Path(locator)) for locator in reversed(session.locators))
        return self.with_trace(Trace(next(filter(None, models), None)))

    def login(self, env: dict[str, str]) -> Login:
        """Check the login from Gemini's settings, since it has no command for that."""
        env = self._with_stored(self.environment(env))
        kind = access.login_type(env, read_settings(self.home).login_type)
        if kind is None:
            return Login(False, f"not logged in: run `{self.in_home('gemini')}` and sign in")
        if kind != access.API_KEY:
            return Login(True, f"set to {kind}, which only `sca doctor --live` can test")
        key = "GEMINI_API_KEY" if env.get("GEMINI_API_KEY") else "if Gemini CLI has one stored"
        return Login(True, f"an API key ({key}) pays by the token")

    def ask(self, request: AgentCall) -> Reply:
        model = self.tuning.model or self.trace.model
        arguments = ["--output-format", "json", *([f"--model={model}"] if model else [])]
        arguments += [f"--resume={request.resume}"] if request.resume else []
        env = self.environment()
        if request.instructions is None:
            check_nothing_is_due(self.home, request.cwd or request.folder)
            return self._reply(self.send(request, arguments, env))
        with locked_down(self.home, request) as (flags, variables):
            env, prompt = self._with_stored(env) | variables, f"{OWN_PROMPT}\n\n{request.prompt}"
            return self._reply(self.send(request, [*arguments, *flags], env, prompt))

    def _reply(self, finished: Finished) -> Reply:
        if error := cut_short(self.name, finished):
            raise error
        result = _last_object(finished.stdout) or _last_object(finished.stderr) or _Result()
        if result.response is not None and not (finished.status or result.error):
            return Reply(result.response, result.spent(), result.session_id)
        said = result.error.message[:400] if result.error else finished.last_words
        code = result.error.code if result.error else finished.status
        error = self.failed(f"{_COLOUR.sub('', said)[:380]} (status {code})", result.spent())
        if error.code == "agent_logged_out":
            error.next_step = (
                f"Run `{self.in_home('gemini')}` and sign in. A scheduled job finds an API key "
                f"only if Gemini CLI has stored it, or in {self.home / '.env'}."
            )
        raise error

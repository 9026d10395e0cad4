"""Settings: a flag, else an SCA_* variable, else config.toml, else the default."""

import os
import shlex
import tomllib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
)

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from hosts.registry import DEFAULT_HOSTS, HOSTS
from pipeline.base.model import Model, path_of
from pipeline.storage.root import Root
from runner.base import quantities

if TYPE_CHECKING:
    from hosts.base.agent import Tuning


def _host(name: str) -> str:
    if name not in HOSTS:
        raise ValueError(f"{name!r} is not one of {', '.join(HOSTS)}")
    return name


def argv_of(command: str) -> list[str]:
    """Split a command into words, and expand a leading `~` in each. No shell runs it."""
    return [os.path.expanduser(word) for word in shlex.split(command)]  # noqa: PTH111


def _command(text: str) -> str:
    """Turn a blank command into "", which overrides one from a variable or config.toml."""
    return text if shlex.split(text) else ""


def _folder(text: str) -> str:
    path = os.path.expanduser(text)  # noqa: PTH111
    if not path.startswith("/") or "\0" in path:
        raise ValueError(f"{text!r} is not a path that starts with / or ~/")
    return path


Seconds = Annotated[float, BeforeValidator(quantities.seconds)]
Size = Annotated[int, BeforeValidator(quantities.size)]
Count = Annotated[float, BeforeValidator(quantities.count)]
Command = Annotated[str, AfterValidator(_command)]
Folder = Annotated[str, AfterValidator(_folder)]
AgentName = Annotated[str, AfterValidator(lambda name: name if name == "auto" else _host(name))]


def _written(default: str, description: str) -> Any:
    """Return a field whose default is written as a user would type it, such as `30m`."""
    return Field(default, description=description)


class HostSettings(Model):
    model: str | None = Field(None, description="The model that this host's CLI uses.")
    effort: str | None = Field(None, description="Its reasoning effort.")
    use_api_key: bool = Field(False, description="Let it see the vendor's API key.")
    agent: AgentName | None = Field(None, description="The agent for this host's sessions.")
    homes: list[Folder] = Field([], description="More of this host's folders to read.")


class Settings(Model):
    model_config = ConfigDict(validate_default=True)

    since: Seconds = _written("3d", description="Discover sessions changed within this time.")
    idle: Seconds = _written("30m", description="Leave a session until it has been idle this long.")
    hosts: list[Annotated[str, AfterValidator(_host)]] = Field(
        list(DEFAULT_HOSTS), description="The hosts whose history is read."
    )
    discover_limit: Count = Field(200, description="Register at most this many sessions, or `all`.")
    limit: Count = Field(20, description="Analyse at most this many packets, or `all`.")
    jobs: int = Field(2, ge=1, le=64, description="Projects to analyse side by side.")
    timeout: Annotated[Seconds, Field(gt=0)] = _written(
        "10m", description="End a model call after this long."
    )
    max_bytes: Annotated[Size, Field(ge=1000)] = _written(
        "96k", description="The evidence in one packet, in bytes."
    )
    max_tokens: Size | None = Field(None, description="Start no call after this many tokens.")
    max_cost: float | None = Field(None, ge=0, description="Start no call after this many dollars.")
    max_time: Seconds | None = Field(None, description="Start no call after this long.")
    kill_after: Seconds | None = Field(None, description="End the drain after this long.")
    agent: AgentName = Field("auto", description="`auto` (the session's own host), or a host.")
    agent_command: Command | None = Field(None, description="A program to use as the agent.")
    model: str | None = Field(None, description="The model, for whichever host is called.")
    effort: str | None = Field(None, description="The reasoning effort, for any host.")
    rule_language: str | None = Field(None, description="The language of rules. Unset: your own.")
    exclude: list[str] = Field([], description="Globs of folders whose sessions are never read.")
    recap: bool = Field(True, description="Let a drain look for repeats across sessions.")
    offers: bool = Field(True, description="Offer a waiting lesson when you start a session.")
    cron: str = Field("30 22 * * *", description="When `drain --if-due` is due.")
    notify: bool = Field(True, description="Notify on the desktop, or by `notify_command`.")
    notify_command: Command | None = Field(None, description="A program to notify on stdin.")

    def of_host(self, host: str) -> HostSettings:
        own: HostSettings = getattr(self, host)
        return own

    def agent_for(self, host: str) -> str:
        """Return the agent configured to analyse this host's sessions: a host name, or `auto`."""
        return self.of_host(host).agent or self.agent

    def tuning(self, host: str) -> "Tuning":
        from hosts.base.agent import Tuning

        own = self.of_host(host)
        return Tuning(own.model or self.model, own.effort or self.effort, own.use_api_key)


_WithHosts: type[Settings] = create_model(  # type: ignore[call-overload]
    "Settings", __base__=Settings, **dict.fromkeys(HOSTS, (HostSettings, HostSettings()))
)


def _from_file(root: Root) -> dict[str, object]:
    try:
        return (
            tomllib.loads(read_small_file(root.config).decode("utf-8-sig"))
            if root.config.exists()
            else {}
        )
    except (ValueError, RecursionError) as error:
        message = f"{root.config} is not UTF-8 TOML: {error}."
        raise ScaError("config_invalid", message, "Mend that file.") from None


def _from_variables() -> dict[str, object]:
    names = (name.lower().partition("__")[0] for name in os.environ)
    if {f"sca_{field}" for field in _WithHosts.model_fields}.isdisjoint(names):
        return {}
    # This library is slow to load, and most runs have no variable for it to read.
    from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

    fields = type("Settings", (_WithHosts, BaseSettings), {})
    try:
        return EnvSettingsSource(
            fields, env_prefix="SCA_", env_nested_delimiter="__", env_ignore_empty=True
        )()
    except SettingsError as error:
        step = 'Write a list as JSON, such as ["~/clients"].'
        raise ScaError("config_invalid", f"An SCA_* variable is wrong: {error}.", step) from None


def variables_set() -> list[str]:
    return [f"SCA_{name.upper()}" for name in _from_variables()]


def load_settings(root: Root, flags: Mapping[str, object] | None = None) -> Settings:
    given = {name: value for name, value in (flags or {}).items() if value is not None}
    variables = _from_variables()
    values: dict[str, object] = {}
    for source in (_from_file(root), variables, given):
        # Within one source, a per-host setting overrides the same setting for all hosts.
        shared = {name: source[name] for name in ("model", "effort", "agent") if name in source}
        for name, value in ({host: {} for host in HOSTS} | source).items():
            earlier = values.get(name, {})
            if name in HOSTS and isinstance(value, dict) and isinstance(earlier, dict):
                value = earlier | shared | value
            values[name] = value
    try:
        if private := next((name for name in values if name.startswith("_")), None):
            raise ScaError("config_invalid", f"{root.config}: {private} is unknown.", "Remove it.")
        return _WithHosts(**values)
    except ValidationError as error:
        fault = error.errors()[0]
    name, place = str(fault["loc"][0]), path_of(fault["loc"])
    cause = (
        fault["msg"]
        .removeprefix("Value error, ")
        .replace("Extra inputs are not permitted", "unknown setting")
    )
    if name in given and name not in HOSTS:
        raise typer.BadParameter(f"{cause}.", param_hint=f"--{name.replace('_', '-')}")
    variable = f"SCA_{place.replace('.', '__').upper()}"
    origin = variable if variable in os.environ else f"`{place}` in {root.config}"
    raise ScaError("config_invalid", f"{origin}: {cause}.", "Correct or remove that setting.")


def default_settings(**changes: object) -> Settings:
    """Return the default settings with these changes, ignoring config.toml and variables."""
    return _WithHosts(**changes)

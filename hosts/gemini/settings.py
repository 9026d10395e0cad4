"""The parts of Gemini CLI's own settings.json that matter to sca."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from hosts.base.agent import CallFailed
from hosts.reading.settings import read_json, read_settings_file

_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24}


class _Retention(msgspec.Struct, rename="camel"):
    enabled: bool = True
    max_age: str = "30d"
    max_count: int | None = None


class _General(msgspec.Struct, rename="camel"):
    session_retention: _Retention = msgspec.field(default_factory=_Retention)


class _Auth(msgspec.Struct, rename="camel"):
    selected_type: str | None = None


class _Switch(msgspec.Struct):
    enabled: bool = True


class _Security(msgspec.Struct, rename="camel"):
    folder_trust: _Switch = msgspec.field(default_factory=_Switch)
    auth: _Auth = msgspec.field(default_factory=_Auth)


class _Context(msgspec.Struct, rename="camel"):
    file_name: str | list[str] | None = None


class _Model(msgspec.Struct):
    name: str | None = None


class Settings(msgspec.Struct):
    model: _Model | str | None = None
    privacy: dict[str, object] = {}
    general: _General = msgspec.field(default_factory=_General)
    security: _Security = msgspec.field(default_factory=_Security)
    context: _Context = msgspec.field(default_factory=_Context)

    @property
    def model_name(self) -> str | None:
        return self.model.name if isinstance(self.model, _Model) else self.model

    @property
    def login_type(self) -> str | None:
        return self.security.auth.selected_type

    @property
    def instruction_names(self) -> list[str]:
        named = self.context.file_name or []
        return [each.strip() for each in ([named] if isinstance(named, str) else named) if each]

    def retention_hours(self) -> int | None:
        """How many hours sessions are kept.

        None if they are never deleted, or the age is invalid.
        """
        retention = self.general.session_retention
        age = re.fullmatch(r"(\d{1,9})([hdwm])", retention.max_age)
        return int(age[1]) * _HOURS[age[2]] if retention.enabled and age else None


def read_settings(folder: Path) -> Settings:
    """The settings in a `.gemini` folder: the user's home, or a project's."""
    return read_settings_file(folder / "settings.json", Settings)


def settings_or_defaults(folder: Path) -> Settings:
    with suppress(CallFailed):
        return read_settings(folder)
    return Settings()


def is_trusted(home: Path, folder: Path) -> bool:
    """Whether the user trusts this folder. The longest match in trustedFolders.json decides."""
    if not settings_or_defaults(home).security.folder_trust.enabled:
        return True
    rules = read_json(home / "trustedFolders.json", dict[str, str])
    covering = [
        name
        for name, rule in rules.items()
        if folder.is_relative_to(Path(name).parent if rule == "TRUST_PARENT" else name)
    ]
    is_forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true"
    return is_forced or (bool(covering) and rules[max(covering, key=len)] != "DO_NOT_TRUST")

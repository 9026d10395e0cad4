"""The parts of Gemini CLI's own settings.json that matter to sca."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from hosts.agent import CallFailed
from hosts.side_file import read_settings_file

_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24}


class _Retention(msgspec.Struct, rename="camel"):
    enabled: bool = True
    max_age: str = "30d"


class _General(msgspec.Struct, rename="camel"):
    session_retention: _Retention = msgspec.field(default_factory=_Retention)


class _Auth(msgspec.Struct, rename="camel"):
    selected_type: str | None = None


class _Security(msgspec.Struct):
    auth: _Auth = msgspec.field(default_factory=_Auth)


class _Context(msgspec.Struct, rename="camel"):
    file_name: str | list[str] | None = None


class Settings(msgspec.Struct):
    general: _General = msgspec.field(default_factory=_General)
    security: _Security = msgspec.field(default_factory=_Security)
    context: _Context = msgspec.field(default_factory=_Context)

    @property
    def login_type(self) -> str | None:
        return self.security.auth.selected_type

    @property
    def instruction_names(self) -> list[str]:
        named = self.context.file_name or []
        return [each.strip() for each in ([named] if isinstance(named, str) else named) if each]

    def retention_days(self) -> int | None:
        """The CLI cleans nothing if it cannot read the age."""
        retention = self.general.session_retention
        age = re.fullmatch(r"(\d{1,9})([hdwm])", retention.max_age)
        return int(age[1]) * _HOURS[age[2]] // 24 if retention.enabled and age else None


def read_settings(folder: Path) -> Settings:
    """The settings in a `.gemini` folder: the user's home, or a project's."""
    return read_settings_file(folder / "settings.json", Settings)


def settings_or_defaults(folder: Path) -> Settings:
    with suppress(CallFailed):
        return read_settings(folder)
    return Settings()

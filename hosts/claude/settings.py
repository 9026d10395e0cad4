"""The parts of Claude Code's own settings.json that matter to sca."""

from pathlib import Path

import msgspec

from hosts.reading.settings import read_settings_file


class Settings(msgspec.Struct, rename="camel"):
    cleanup_period_days: int = 30
    env: dict[str, str | int | float | bool] = {}
    api_key_helper: str | None = None
    model: str | None = None
    aws_auth_refresh: str | None = None
    aws_credential_export: str | None = None
    gcp_auth_refresh: str | None = None
    proxy_auth_helper: str | None = None

    def key_commands(self) -> dict[str, str]:
        """The settings that have Claude Code run a command to get a key."""
        named = msgspec.to_builtins(self).items()
        return {k: v for k, v in named if v and k.endswith(("Helper", "Refresh", "Export"))}

    def variables(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.env.items()}


class _Account(msgspec.Struct, rename="camel"):
    email_address: str = ""


class _KeyAnswers(msgspec.Struct):
    approved: list[str] = []
    """The last 20 characters of each API key that the user chose over their stored login."""


class Logins(msgspec.Struct, rename="camel"):
    """What .claude.json says of the user's logins."""

    oauth_account: _Account | None = None
    custom_api_key_responses: _KeyAnswers | None = None


def state_file(home: Path) -> Path:
    inside = home / ".claude.json"
    return inside if inside.exists() else home.with_name(f"{home.name}.json")


def read_settings(folder: Path, name: str = "settings.json") -> Settings:
    return read_settings_file(folder / name, Settings)

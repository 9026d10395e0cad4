"""The parts of Claude Code's own settings.json that matter to sca."""

from pathlib import Path

import msgspec

from hosts.agent import CallFailed


class Settings(msgspec.Struct, rename="camel"):
    cleanup_period_days: int = 30
    env: dict[str, str | int | float | bool] = {}
    api_key_helper: str | None = None
    model: str | None = None
    aws_auth_refresh: str | None = None
    aws_credential_export: str | None = None
    gcp_auth_refresh: str | None = None
    proxy_auth_helper: str | None = None

    def has_key_command(self) -> bool:
        clouds = (self.aws_auth_refresh, self.aws_credential_export, self.gcp_auth_refresh)
        return any((self.api_key_helper, self.proxy_auth_helper, *clouds))

    def variables(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.env.items()}


def read_settings(home: Path) -> Settings:
    return read_settings_file(home / "settings.json")


def read_settings_file(path: Path) -> Settings:
    if not path.is_file():
        return Settings()
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig").strip() or "{}", type=Settings)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        message = f"Cannot read {path}: {error}."
        raise CallFailed("agent_misconfigured", message, "Mend that file.") from None

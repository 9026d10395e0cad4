"""The parts of Claude Code's own settings.json that matter to sca."""

from pathlib import Path

import msgspec

from hosts.agent import CallFailed


class Settings(msgspec.Struct, rename="camel"):
    cleanup_period_days: int = 30
    env: dict[str, str | int | float | bool] = {}
    api_key_helper: str | None = None


def read_settings(home: Path) -> Settings:
    path = home / "settings.json"
    if not path.is_file():
        return Settings()
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig").strip() or "{}", type=Settings)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        message = f"Cannot read {path}: {error}."
        raise CallFailed("agent_misconfigured", message, "Mend that file.") from None

"""The few of pi's settings that sca needs."""

from pathlib import Path

import msgspec

from hosts.reading.settings import read_json


class Settings(msgspec.Struct, rename="camel"):
    default_provider: str | None = None
    session_dir: str | None = None


def read_settings(home: Path) -> Settings:
    return read_json(home / "settings.json", Settings)

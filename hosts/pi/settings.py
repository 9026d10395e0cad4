"""The few of pi's settings that sca needs."""

from pathlib import Path

import msgspec

from hosts.side_file import read_json, read_settings_file


class Settings(msgspec.Struct, rename="camel"):
    default_provider: str | None = None
    session_dir: str | None = None


class _Provider(msgspec.Struct, rename="camel"):
    base_url: str = ""


class _Models(msgspec.Struct):
    providers: dict[str, _Provider] = {}


def read_settings(home: Path) -> Settings:
    return read_json(home / "settings.json", Settings)


def address_of(home: Path, provider: str) -> str:
    """The address that models.json gives a provider. Empty if pi's own applies.

    Raises `CallFailed` if the file is broken: pi would then go past a gateway to the vendor.
    """
    models = read_settings_file(home / "models.json", _Models)
    return models.providers.get(provider, _Provider()).base_url

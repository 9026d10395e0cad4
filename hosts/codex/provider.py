"""Reads the user's models and providers, to pass them to a call that ignores config.toml."""

import io
import json
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from hosts.calling.failures import failure

VENDOR = "openai"
BUILT_IN = (VENDOR, "ollama", "lmstudio", "amazon-bedrock")
"""The providers that need no table in config.toml."""

_KEPT = (
    "model",
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "analytics",
)


@dataclass
class Provider:
    """What a call needs in order to reach one provider."""

    settings: list[str] = field(default_factory=list)
    """Each a `key=value` for `-c`."""
    secrets: dict[str, str] = field(default_factory=dict)
    """Variables for the token and headers, since other users could read a command line."""
    key_variable: str | None = None
    """The variable that holds its key: empty if it takes none, None if the stored login is used."""
    base_url: str = ""
    name: str = VENDOR
    model: str | None = None


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _table(parent: object, name: object) -> dict[str, object]:
    found = parent.get(name) if isinstance(parent, dict) and isinstance(name, str) else None
    return dict(found) if isinstance(found, dict) else {}


def _merged(below: dict[str, object], above: dict[str, object]) -> dict[str, object]:
    """Merge two settings files table by table, as Codex does."""
    tables = (key for key, value in above.items() if isinstance(value, dict))
    return below | above | {key: _merged(_table(below, key), _table(above, key)) for key in tables}


@dataclass(frozen=True)
class Config:
    """One config.toml, or several laid over each other."""

    values: dict[str, object]

    @property
    def provider_name(self) -> str:
        return str(self.values.get("model_provider", VENDOR))

    @property
    def provider_names(self) -> list[str]:
        """The provider that it selects, and those that it defines."""
        return [self.provider_name, *_table(self.values, "model_providers")]

    @property
    def address(self) -> str:
        own = self.values.get("openai_base_url", "") if self.provider_name == VENDOR else ""
        return str(self._provider_table().get("base_url", own))

    def has_key_command(self) -> bool:
        providers = _table(self.values, "model_providers")
        return any("command" in _table(table, "auth") for table in providers.values())

    @property
    def account(self) -> tuple[object, ...]:
        """The provider's address and credentials, for comparison. It may hold a secret."""
        keys = ("env_key", "experimental_bearer_token", "http_headers", "env_http_headers", "auth")
        vendors = self.values.get("chatgpt_base_url") if self.provider_name == VENDOR else None
        return (self.address, vendors, *map(self._provider_table().get, keys))

    def under(self, other: "Config") -> "Config":
        return Config(_merged(self.values, other.values))

    def choosing(self, provider: str) -> "Config":
        """Copy these settings with another provider, and without the first provider's model."""
        kept = {key: value for key, value in self.values.items() if key != "model"}
        return Config(kept | {"model_provider": provider})

    def with_model(self, model: str | None) -> "Config":
        return Config(self.values | {"model": model}) if model else self

    def _provider_table(self) -> dict[str, object]:
        return _table(self.values.get("model_providers"), self.provider_name)

    def provider(self) -> Provider:
        values, name, table = self.values, self.provider_name, self._provider_table()
        settings = [f"{key}={toml(values[key])}" for key in _KEPT if key in values]
        model = str(values["model"]) if "model" in values else None
        key_variable = None if name == VENDOR else ""
        provider = Provider(settings, {}, key_variable, self.address, name, model)
        if not table:
            return provider
        if token := table.pop("experimental_bearer_token", None):
            provider.secrets["SCA_PROVIDER_TOKEN"] = str(token)
            table["env_key"] = "SCA_PROVIDER_TOKEN"
        for place, (header, value) in enumerate(_table(table, "http_headers").items()):
            variable = f"SCA_PROVIDER_HEADER_{place}"
            provider.secrets[variable] = str(value)
            table["env_http_headers"] = {header: variable} | _table(table, "env_http_headers")
        table.pop("http_headers", None)
        uses_login = table.get("requires_openai_auth") and "env_key" not in table
        provider.key_variable = None if uses_login else str(table.get("env_key", ""))
        provider.settings.append(f"model_providers={toml({name: table})}")
        return provider


def read_config(path: Path) -> Config:
    try:
        return Config(tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {})
    except ValueError as error:
        raise failure("agent_misconfigured", "codex", f"cannot read {path}: {error}.") from None


def read_profiles(home: Path) -> list[Config]:
    """The settings of a plain `codex`, then those of `codex -p NAME` for each profile.

    Older versions keep their profiles in config.toml, and newer ones in NAME.config.toml.
    """
    base = read_config(home / "config.toml")
    tables = _table(base.values, "profiles")
    layers = [Config(_table(tables, name)) for name in (base.values.get("profile"), *tables)]
    layers += map(read_config, sorted(home.glob("*.config.toml")))
    return [base.under(layer) for layer in layers]


def read_provider(home: Path) -> Provider:
    """The provider of a plain `codex`."""
    return read_profiles(home)[0].provider()


def read_dotenv(home: Path) -> dict[str, str]:
    """The variables that Codex takes from its home's .env. It ignores those named CODEX_*."""
    if not (path := home / ".env").is_file():
        return {}
    from dotenv import dotenv_values

    values = dotenv_values(stream=io.StringIO(path.read_text("utf-8-sig", "replace")))
    return {k: v for k, v in values.items() if v and not k.upper().startswith("CODEX_")}

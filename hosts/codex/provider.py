"""The user's model and provider, which `--ignore-user-config` would drop with the rest."""

import json
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from hosts.failures import failure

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
    settings: list[str] = field(default_factory=list)
    """Each a `key=value` for `-c`."""
    secrets: dict[str, str] = field(default_factory=dict)
    """Variables that carry its token and headers: other users can read a command line."""
    key_variable: str | None = None
    base_url: str = ""


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _table(parent: object, name: object) -> dict[str, object]:
    found = parent.get(name) if isinstance(parent, dict) and isinstance(name, str) else None
    return dict(found) if isinstance(found, dict) else {}


def read_provider(home: Path) -> Provider:
    path = home / "config.toml"
    try:
        config = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except ValueError as error:
        raise failure("agent_misconfigured", "codex", f"cannot read {path}: {error}.") from None
    config |= _table(config.get("profiles"), config.get("profile"))
    provider = Provider([f"{key}={toml(config[key])}" for key in _KEPT if key in config])
    provider.base_url = str(config.get("openai_base_url", ""))
    name = config.get("model_provider")
    table = _table(config.get("model_providers"), name)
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
    provider.key_variable = str(table.get("env_key", ""))
    provider.settings.append(f"model_providers={toml({name: table})}")
    return provider

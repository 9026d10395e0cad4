"""Reads the parts of OpenCode's settings that choose the provider and the instruction files."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from hosts.base.files import read_small_file
from hosts.calling.failures import failure
from hosts.reading.settings import parse_jsonc

Table = dict[str, object]
INLINE = "OPENCODE_CONFIG_CONTENT"
"""A variable that holds settings, which win over every file of the user's."""

_NAMES = ("opencode.json", "opencode.jsonc")
_VARIABLE = re.compile(r"\{env:([^}]+)\}")
_FILE = re.compile(r"(?<=\{file:)[^}/][^}]*")
_NO_PART_OF_ROUTE = re.compile(
    r"name|models|whitelist|blacklist|\w*timeout|limit|cost|modalities|variants|reasoning\w*|"
    r"thinking|text_?verbosity|temperature|tool_call|attachment|family|release_date|status",
    re.IGNORECASE,
)
"""Settings keys that cannot change where a request goes. Any other key is assumed to be able to."""


def _route_keys(table: Table) -> Table:
    kept = ((key, value) for key, value in table.items() if not _NO_PART_OF_ROUTE.fullmatch(key))
    inner = ((k, _route_keys(v) if k == "options" and isinstance(v, dict) else v) for k, v in kept)
    return {key: value for key, value in inner if value != {}}


def _inside(table: object, *keys: str) -> Table:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


@dataclass(frozen=True)
class Provider:
    """One provider's entry in the settings."""

    table: Table

    @property
    def models(self) -> Table:
        return _inside(self.table, "models")

    def route(self, model: str) -> tuple[Table, Table]:
        """Return the (provider, model) settings that decide this model's address and login."""
        own = _route_keys(_inside(self.models, model))
        return _route_keys(self.table), {key: own[key] for key in own.keys() - {"id"}}

    def variables(self) -> list[str]:
        """The variables that its settings take values from."""
        return _VARIABLE.findall(json.dumps(self.table))

    def key_variables(self) -> list[str]:
        named = self.table.get("env")
        return list(map(str, named)) if isinstance(named, list) else []

    def address(self, env: Mapping[str, str], model: str = "") -> str:
        options = _inside(self.table, "options") | _inside(self.table, "settings")
        own = _inside(self.models, model, "provider").get("api")
        written = options.get("baseURL") or options.get("endpoint") or own or self.table.get("api")
        return _VARIABLE.sub(lambda found: env.get(found[1], ""), str(written or ""))


class Settings(Struct):
    model: str | Table | None = None
    provider: dict[str, Table] = {}
    providers: dict[str, Table] = {}
    """OpenCode 2's form of `provider`."""
    instructions: list[str] = []
    plugin: list[object] = []
    plugins: list[object] = []

    @property
    def model_name(self) -> str | None:
        """The default model as `provider/model`. OpenCode 2 also takes it as an object."""
        if not isinstance(self.model, dict):
            return self.model
        name = next(filter(None, map(self.model.get, ("model", "modelID", "id"))), "")
        return f"{self.model.get('providerID')}/{name}" if name else None

    @property
    def provider_names(self) -> set[str]:
        return {*self.provider, *self.providers}

    def provider_named(self, name: str) -> Provider:
        return Provider(merged(self.provider.get(name, {}), self.providers.get(name, {})))

    def route_to(self, name: str) -> Table:
        """The settings that a call to this provider needs, and no others."""
        forms = {"provider": self.provider, "providers": self.providers}
        return {key: {name: each[name]} for key, each in forms.items() if name in each}


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def reads_claudes(kind: Literal["PROMPT", "SKILLS"]) -> bool:
    """Whether OpenCode falls back on Claude Code's instruction files, or loads its skills."""
    switches = ("OPENCODE_DISABLE_CLAUDE_CODE", f"OPENCODE_DISABLE_CLAUDE_CODE_{kind}")
    return not any(os.environ.get(name) in ("1", "true") for name in switches)


def merged(lower: Table, higher: Table) -> Table:
    """Merge two settings files: tables at every depth, with instructions and plugins joined."""
    result = dict(lower)
    for key, value in higher.items():
        earlier = result.get(key)
        if isinstance(earlier, dict) and isinstance(value, dict):
            value = merged(earlier, value)
        elif (
            key in ("instructions", "plugin", "plugins")
            and isinstance(earlier, list)
            and isinstance(value, list)
        ):
            value = earlier + value
        result[key] = value
    return result


def _table(data: bytes, origin: object) -> Table:
    def from_anywhere(name: re.Match[str]) -> str:
        path = Path(str(origin)).parent / os.path.expanduser(name[0])  # noqa: PTH111
        return json.dumps(str(path))[1:-1]

    try:
        text = _FILE.sub(from_anywhere, data.decode("utf-8-sig"))
        table = msgspec.convert(parse_jsonc(text), Table)
        msgspec.convert(table, Settings)
    except (ValueError, RecursionError) as error:
        said = f"cannot read {origin}: {error}."
        raise failure("agent_misconfigured", "opencode", said).before_any_call() from None
    return table


def inline_table(env: Mapping[str, str]) -> Table:
    return _table(env.get(INLINE, "").encode(errors="replace"), INLINE)


def project_files(folders: Iterable[Path]) -> list[Path]:
    """The settings files in a session's folders, given from the innermost outwards."""
    outermost_first = list(folders)[::-1]
    places = [*outermost_first, *(folder / ".opencode" for folder in outermost_first[::-1])]
    return [place / name for place in places for name in _NAMES]


def _files(env: Mapping[str, str], of_project: Iterable[Path]) -> Iterator[Path]:
    """List the settings files in the order in which OpenCode loads them."""
    yield from (config_folder(env) / name for name in ("config.json", *_NAMES))
    if named := env.get("OPENCODE_CONFIG"):
        yield Path(named)
    yield from of_project
    for folder in more_folders(env):
        yield from (folder / name for name in _NAMES)


def more_folders(env: Mapping[str, str]) -> list[Path]:
    """Return the user's other settings folders: ~/.opencode and OPENCODE_CONFIG_DIR."""
    return [Path.home() / ".opencode", *map(Path, filter(None, [env.get("OPENCODE_CONFIG_DIR")]))]


def read_settings(env: Mapping[str, str], of_project: Iterable[Path] = ()) -> Settings:
    """The user's settings, with those of a project's files. Raises `CallFailed` for a bad file."""
    table: Table = {}
    for path in filter(Path.is_file, _files(env, of_project)):
        table = merged(table, _table(read_small_file(path), path))
    return msgspec.convert(merged(table, inline_table(env)), Settings)

"""Reads OpenCode's settings files, as far as they say who answers and which rules are loaded."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from hosts.failures import failure
from hosts.jsonc import parse_jsonc

Table = dict[str, object]
INLINE = "OPENCODE_CONFIG_CONTENT"
"""A variable that holds settings, which win over every file of the user's."""

_NAMES = ("opencode.json", "opencode.jsonc")
_VARIABLE = re.compile(r"\{env:([^}]+)\}")


class Provider(Struct):
    npm: str = ""
    api: str = ""
    env: list[str] = []
    """The variables that may hold its key."""
    options: Table = {}
    models: dict[str, Table] = {}

    @property
    def account(self) -> object:
        """All that decides who gets a request, and under which login."""
        by_model = {
            name: own
            for name, model in self.models.items()
            if (own := {key: model[key] for key in ("provider", "headers") if key in model})
        }
        options = {k: v for k, v in self.options.items() if "timeout" not in k.lower()}
        return self.npm, self.api, self.env, options, by_model

    def variables(self) -> list[str]:
        """The variables that its settings take values from."""
        return _VARIABLE.findall(json.dumps(self.account))

    def address(self, env: Mapping[str, str]) -> str:
        written = self.options.get("baseURL") or self.options.get("endpoint") or self.api
        return _VARIABLE.sub(lambda found: env.get(found[1], ""), str(written))


class Settings(Struct):
    model: str | None = None
    provider: dict[str, Provider] = {}
    instructions: list[str] = []

    def provider_named(self, name: str) -> Provider:
        return self.provider.get(name) or Provider()


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def reads_claudes(kind: Literal["PROMPT", "SKILLS"]) -> bool:
    """Whether OpenCode falls back on Claude Code's instruction files, or loads its skills."""
    switches = ("OPENCODE_DISABLE_CLAUDE_CODE", f"OPENCODE_DISABLE_CLAUDE_CODE_{kind}")
    return not any(os.environ.get(name) in ("1", "true") for name in switches)


def merged(lower: Table, higher: Table) -> Table:
    """Tables merge at every depth, and the lists of instruction files add up."""
    result = dict(lower)
    for key, value in higher.items():
        earlier = result.get(key)
        if isinstance(earlier, dict) and isinstance(value, dict):
            value = merged(earlier, value)
        elif key == "instructions" and isinstance(earlier, list) and isinstance(value, list):
            value = earlier + value
        result[key] = value
    return result


def _table(data: bytes, origin: object) -> Table:
    try:
        table = msgspec.convert(parse_jsonc(data.decode("utf-8-sig")), Table)
        msgspec.convert(table, Settings)
    except (ValueError, RecursionError) as error:
        problem = failure("agent_misconfigured", "opencode", f"cannot read {origin}: {error}.")
        problem.started = False
        raise problem from None
    return table


def inline_table(env: Mapping[str, str]) -> Table:
    return _table(env.get(INLINE, "").encode(errors="replace"), INLINE)


def project_files(folders: Iterable[Path]) -> list[Path]:
    """The settings files in a session's folders, given from the innermost outwards."""
    outermost_first = list(folders)[::-1]
    places = [*outermost_first, *(folder / ".opencode" for folder in outermost_first[::-1])]
    return [place / name for place in places for name in _NAMES]


def _files(env: Mapping[str, str], of_project: Iterable[Path]) -> Iterator[Path]:
    """In the order in which OpenCode loads them."""
    yield from (config_folder(env) / name for name in ("config.json", *_NAMES))
    if named := env.get("OPENCODE_CONFIG"):
        yield Path(named)
    yield from of_project
    for folder in filter(None, (str(Path.home() / ".opencode"), env.get("OPENCODE_CONFIG_DIR"))):
        yield from (Path(folder, name) for name in _NAMES)


def read_settings(env: Mapping[str, str], of_project: Iterable[Path] = ()) -> Settings:
    """The user's settings, with those of a project's files. Raises `CallFailed` for a bad file."""
    table: Table = {}
    for path in filter(Path.is_file, _files(env, of_project)):
        table = merged(table, _table(path.read_bytes(), path))
    return msgspec.convert(merged(table, inline_table(env)), Settings)

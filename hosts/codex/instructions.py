"""Which instruction files Codex loads, by its settings."""

import tomllib
from contextlib import suppress
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError
from hosts.base.files import read_text
from hosts.base.instructions import Files, Instructions, Loaded, from_the_top

_OVERRIDE, _AGENTS = "AGENTS.override.md", "AGENTS.md"


class _Project(msgspec.Struct):
    trust_level: str = ""


class _Config(msgspec.Struct):
    project_doc_fallback_filenames: list[str] = []
    project_doc_max_bytes: int = 32_768
    project_root_markers: list[str] = msgspec.field(default_factory=lambda: [".git"])
    projects: dict[str, _Project] = {}

    @property
    def names(self) -> list[str]:
        return [_OVERRIDE, _AGENTS, *filter(None, self.project_doc_fallback_filenames)]


def _overlaid(config: _Config, path: Path) -> _Config:
    """Return `config` overridden by the file at `path`, or unchanged if it is missing or broken."""
    with suppress(OSError, ValueError, ScaError):
        table = tomllib.loads(read_text(path))
        return msgspec.convert(msgspec.to_builtins(config) | table, _Config)
    return config


class CodexInstructions(Instructions):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._config = _overlaid(_Config(), home / "config.toml")
        self.names = self._config.names

    def _folders(self, folder: Path) -> list[Path]:
        return from_the_top(folder, self._config.project_root_markers)

    def _trust(self, folders: list[Path]) -> str:
        projects = (self._config.projects.get(str(place)) for place in (folders[-1], folders[0]))
        return next(filter(None, projects), _Project()).trust_level

    def _config_in(self, folders: list[Path]) -> _Config:
        """Return the settings in a folder, with the project's own if the user trusts it."""
        config = self._config
        for place in folders if self._trust(folders) == "trusted" else ():
            config = _overlaid(config, place / ".codex" / "config.toml")
        return config

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        # In Codex's own folder an empty file is skipped, and no cap applies.
        personal = ((path, files.text(path) or "") for path in self.candidates(None, files))
        found = [Loaded(files.real(path), text) for path, text in personal if text.strip()][:1]
        if folder is None or self._trust(folders := self._folders(folder)) == "untrusted":
            return found
        config = self._config_in(folders)
        left = max(config.project_doc_max_bytes, 0)
        for place in folders:
            # In a project the first file that exists hides the others, even if it is empty.
            for path in files.existing(place / name for name in config.names)[:1]:
                data = (files.text(path) or "").encode()[:left]
                if data.strip():
                    text = data.decode(errors="ignore")
                    found.append(Loaded(files.real(path), text, left, "project_doc_max_bytes"))
                    left -= len(data)
        return found

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        if checkout is None:
            override, agents = self._home / _OVERRIDE, self._home / _AGENTS
            return [override, agents] if (files.text(override) or "").strip() else [agents]
        names = self._config_in(self._folders(checkout)).names
        return [*files.existing(checkout / name for name in names), checkout / _AGENTS]

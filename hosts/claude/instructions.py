"""Which instruction files Claude Code loads, by its settings and its version."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError
from hosts.base.instructions import Files, Instructions, Loaded
from hosts.claude.imports import imported_names, is_blank, is_conditional
from hosts.claude.settings import state_file
from hosts.reading.settings import read_json

_OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
_AGENTS_PLUGIN = ("agents-md@builtin", "cc-plugin-agents-md@builtin")
_READS_AGENTS_FROM = (2, 1, 277)
_IMPORT_DEPTH = 4


class _Plugin(msgspec.Struct):
    options: dict[str, object] = {}


class _Settings(msgspec.Struct, rename="camel"):
    claude_md_excludes: list[str] = []
    enabled_plugins: dict[str, object] = {}
    plugin_configs: dict[str, _Plugin] = {}


class _Answer(msgspec.Struct):
    """What the user said when asked about imports from outside the starting folder."""

    allowed: bool = msgspec.field(name="hasClaudeMdExternalIncludesApproved", default=False)
    asked: bool = msgspec.field(name="hasClaudeMdExternalIncludesWarningShown", default=False)


class _State(msgspec.Struct):
    projects: dict[str, _Answer] = {}


class ClaudeInstructions(Instructions):
    names = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude")

    def __init__(self, home: Path, version: Callable[[], str]) -> None:
        super().__init__(home)
        self._version = version
        self._user_settings = read_json(home / "settings.json", _Settings)

    @cached_property
    def _is_recent(self) -> bool:
        """Whether Claude Code is new enough to read AGENTS.md.

        If the CLI is missing, assume so: the user then has an app, which updates itself.
        """
        with suppress(ScaError):
            if found := re.search(r"(\d+)\.(\d+)\.(\d+)", self._version()):
                return tuple(map(int, found.groups())) >= _READS_AGENTS_FROM
        return True

    @cached_property
    def _answers(self) -> dict[str, _Answer]:
        return read_json(state_file(self._home), _State).projects

    def _mode(self, settings: list[_Settings]) -> str:
        """Return the "Project instructions" mode. Project settings can only disable its plugin."""
        switches = [s.enabled_plugins.get(name) for s in settings for name in _AGENTS_PLUGIN]
        if next((each for each in reversed(switches) if each is not None), True) is False:
            return "claude-md"
        plugins = filter(None, map(self._user_settings.plugin_configs.get, _AGENTS_PLUGIN))
        modes = filter(None, (plugin.options.get("instructionFiles") for plugin in plugins))
        return str(next(modes, "claude-md-or-agents-md"))

    def _imports(self, importer: Loaded, files: Files) -> Iterator[Path]:
        for name in imported_names(importer.text):
            path = importer.path.parent / os.path.expanduser(name)  # noqa: PTH111
            bare = Path(str(path).rstrip(".,;:!?)"))
            # Only recent versions are known to drop the punctuation after a path.
            ends_a_phrase = files.text(path) is None and files.text(bare) and self._is_recent
            yield bare if ends_a_phrase else path

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        settings = [self._user_settings]
        folders = [*reversed(folder.parents), folder] if folder else []
        for name in ("settings.json", "settings.local.json") if folder else ():
            settings.append(read_json(folders[-1] / ".claude" / name, _Settings))
        mode = self._mode(settings)
        if mode == "managed-only":
            return []
        excludes = [glob for each in settings for glob in each.claude_md_excludes]
        found: dict[Path, Loaded] = {}

        def load(
            path: Path, within: Path | None, via: tuple[Path, ...] = (), if_allowed: bool = False
        ) -> None:
            """Add a file and its imports. An import from outside `within` needs user approval."""
            real, text = files.real(path), files.text(path)
            if real in found and (if_allowed or not found[real].skipped_because):
                return
            if not text or is_blank(text) or any(fnmatchcase(str(path), g) for g in excludes):
                return
            reason = f"it waits for you to allow the import of {real}, and asks as it starts."
            found[real] = Loaded(real, text, skipped_because=reason * if_allowed)
            for target in self._imports(found[real], files) if len(via) < _IMPORT_DEPTH else ():
                if within is None or within in files.real(target).parents:
                    load(target, within, (real, *via), if_allowed)
                elif (answer := self._answer_for(within)).allowed or not answer.asked:
                    load(target, within, (real, *via), not answer.allowed)

        for path in (self._home / "CLAUDE.md", *_rules_in(self._home, files)):
            load(path, None)
        users = set(found)
        own = [place / name for place in folders for name in _OWN_FILES]
        own = [path for path in own if path != self._home / "CLAUDE.md"]
        for path in own:
            load(path, folder)
        has_own = any(files.real(path) in found.keys() - users for path in own)
        for place in folders:
            for path in _rules_in(place / ".claude", files):
                load(path, folder)
        if mode == "claude-md-and-agents-md" or (mode != "claude-md" and not has_own):
            for path in files.existing(place / name for place in folders for name in _AGENTS_FILES):
                if self._is_recent:
                    load(path, folder)
        return list(found.values())

    def _answer_for(self, folder: Path) -> _Answer:
        """Return the user's choice on external imports, which is stored per checkout root."""
        places = (folder, *folder.parents)
        top = next((place for place in places if (place / ".git").exists()), folder)
        return self._answers.get(str(top), _Answer())

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        if checkout is None:
            return [self._home / "CLAUDE.md"]
        own, agents = checkout / "CLAUDE.md", checkout / "AGENTS.md"
        # If the checkout is `~`, its .claude/ is loaded by every project, so put no rules there.
        if files.real(checkout / ".claude") == files.real(self._home):
            return [own, agents]
        present = files.existing((agents, own, checkout / ".claude" / "CLAUDE.md"))
        # Creating CLAUDE.md stops recent versions from loading AGENTS.md; a rules/ file does not.
        new = [agents] if present else [own, agents]
        return [*present, *new, checkout / ".claude" / "rules" / "sca.md"]


def _rules_in(folder: Path, files: Files) -> list[Path]:
    paths = files.below(folder / "rules", ".md")
    return [path for path in paths if not is_conditional(files.text(path) or "")]

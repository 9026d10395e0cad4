"""Which instruction files Copilot CLI loads. It loads all that exist: none overrides another."""

import re
from pathlib import Path

from hosts.base.instructions import Files, Instructions, Loaded, from_the_top
from hosts.reading.imports import with_imports

_OWN = "copilot-instructions.md"
_IMPORTING = ("AGENTS.md", f".github/{_OWN}", "CLAUDE.md")
_PLAIN = "GEMINI.md"
_FRONTMATTER = re.compile(r"\A\ufeff?---[ \t]*\r?\n(.*?\n)---", re.DOTALL)
_PATHS_KEY = re.compile(r"^(?:applyTo|paths):(.*)", re.MULTILINE)
_NOT_FOR_THIS_AGENT = re.compile(
    r"^excludeAgent:.*(?:\n\s*-.*)*(?:coding|cloud)-agent", re.MULTILINE
)


def _is_for_all_paths(text: str) -> bool:
    """Whether a file loads at the start. One that names paths loads only when they are touched."""
    frontmatter = found[1] if (found := _FRONTMATTER.match(text)) else ""
    paths = _PATHS_KEY.search(frontmatter)
    everywhere = not paths or paths[1].strip(" \t\r\"'") in ("*", "**", "**/*")
    return everywhere and not _NOT_FOR_THIS_AGENT.search(frontmatter)


def _for_all_paths(folder: Path, suffix: str, files: Files) -> list[Path]:
    paths = (path for path in files.below(folder, ".md") if path.name.endswith(suffix))
    return [path for path in paths if _is_for_all_paths(files.text(path) or "")]


class CopilotInstructions(Instructions):
    names = ("AGENTS.md", "CLAUDE.md", _PLAIN, ".github", ".claude")

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        modular = _for_all_paths(self._home / "instructions", ".instructions.md", files)
        importing = dict.fromkeys([self._home / _OWN, *modular], self._home)
        places = from_the_top(folder) if folder else []
        for place in places:
            paths = [place / name for name in _IMPORTING]
            if place in (places[0], folder):
                paths += _for_all_paths(place / ".github/instructions", ".instructions.md", files)
                paths += _for_all_paths(place / ".claude/rules", ".md", files)
            importing |= dict.fromkeys(paths, places[0])
        found: dict[Path, Loaded] = {}
        for path, within in importing.items():
            for each in with_imports(path, files.real(within), files):
                found.setdefault(each.path, each)
        for real in (files.real(place / _PLAIN) for place in places):
            if text := files.text(real):
                found.setdefault(real, Loaded(real, text))
        return list(found.values())

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        if checkout is None:
            return [self._home / _OWN]
        named = [checkout / name for name in (*_IMPORTING, _PLAIN)]
        return [*files.existing(named), *named]

"""Which instruction files Cursor loads. User-level rules are in its settings, not in a file."""

import re
from pathlib import Path

from hosts.base.instructions import Files, Instructions, Loaded, from_the_top

_AGENTS, _CLAUDE = "AGENTS.md", "CLAUDE.md"
_ALWAYS = re.compile(r"\A\ufeff?---\s*?\n(?:(?!---).*\n)*?alwaysApply:\s*true\b")


class CursorInstructions(Instructions):
    names = (_AGENTS, _CLAUDE, ".cursor")

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        if folder is None:
            return []
        paths = [place / _AGENTS for place in from_the_top(folder)]
        paths.append(from_the_top(folder)[0] / _CLAUDE)
        rules = files.below(folder / ".cursor" / "rules", ".mdc")
        paths += [path for path in rules if _ALWAYS.match(files.text(path) or "")]
        return files.whole(paths)

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        return [checkout / _AGENTS, *files.existing([checkout / _CLAUDE])] if checkout else []

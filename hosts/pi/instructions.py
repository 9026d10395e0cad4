"""Which instruction files pi loads: one from its home, and one per folder from `/` downwards."""

from pathlib import Path

from hosts.base.instructions import Files, Instructions, Loaded, from_the_top


def _in_nested_worktree(top: Path, files: Files) -> Path | None:
    """The main checkout, if `top` is one of its worktrees and lies inside it."""
    link = (files.text(top / ".git") or "").removeprefix("gitdir:").strip()
    worktrees = files.real(top / link).parent
    is_worktree = link and worktrees.parts[-2:] == (".git", "worktrees")
    return worktrees.parents[1] if is_worktree and worktrees.parents[1] in top.parents else None


class PiInstructions(Instructions):
    names = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")

    def _first_in(self, folder: Path, files: Files) -> list[Path]:
        """Return the first of `names` in a folder. pi ignores the rest, even if it is empty."""
        return files.existing(folder / name for name in self.names)[:1]

    def loaded(self, folder: Path | None, files: Files) -> list[Loaded]:
        places = [self._home, *([*reversed(folder.parents), folder] if folder else ())]
        paths = [path for place in places for path in self._first_in(place, files)]
        if folder and (main := _in_nested_worktree(top := from_the_top(folder)[0], files)):
            # A worktree's own copy of a file stands in for the main checkout's.
            hidden = [main / path.name for path in self._first_in(top, files)]
            paths = [path for path in paths if path not in hidden]
        return files.whole(paths)

    def candidates(self, checkout: Path | None, files: Files) -> list[Path]:
        folder = checkout or self._home
        return [*self._first_in(folder, files), folder / "AGENTS.md"]

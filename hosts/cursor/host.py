"""Cursor's `Host` class: finds its sessions, and provides its reader, hooks and instructions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MappingProxyType

from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import list_files
from hosts.base.host import Host
from hosts.cursor.head import HEAD_LINES, TRANSCRIPTS, may_stand_for, read_head
from hosts.cursor.hooks import CursorHooks
from hosts.cursor.instructions import CursorInstructions
from hosts.cursor.reader import CursorReader


class Cursor(Host):
    """sca reads Cursor's sessions but never calls its CLI, whose tools cannot be disabled."""

    name = "cursor"
    title = "Cursor"
    usual_home = ".cursor"
    history_folders = MappingProxyType({"projects": (2, 3)})
    head_lines = HEAD_LINES

    def head(self, locator: Path) -> Head | None:
        return read_head(locator)

    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        return CursorReader(head, options).read_file(locator)

    def _histories(self) -> Iterable[Path]:
        return self.home().resolve().glob(f"projects/*/{TRANSCRIPTS}")

    def _files(self, suffix: str) -> Iterator[str]:
        """List the files `<id>/<id><suffix>`, or `<id><suffix>` in old versions. Not subagents'."""
        for folder in self._histories():
            yield from list_files(str(folder), 1, (suffix,))

    def transcripts(self) -> Iterator[str]:
        return self._files(".jsonl")

    def live_transcripts(self, workspace: Path) -> list[Path]:
        # The command may run in a folder below the one that the session started in.
        folders = [str(folder) for folder in (workspace, *workspace.parents)]
        return [
            Path(path)
            for history in self._histories()
            if any(may_stand_for(history.parent.name, folder) for folder in folders)
            for path in list_files(str(history), 1, (".jsonl",))
        ]

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        if any(self._files(".txt")):
            folder = self.home() / "projects"
            yield folder, f"Cursor's older .txt transcripts in {folder} are not read."

    def hooks(self) -> CursorHooks:
        return CursorHooks(self.home() / "hooks.json")

    def instructions(self) -> CursorInstructions:
        return CursorInstructions(self.home())

    def skill_folders(self) -> list[Path]:
        return [*super().skill_folders(), Path.home() / ".claude" / "skills"]

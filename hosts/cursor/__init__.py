"""Cursor. Its CLI cannot be locked down, so sca only reads its sessions."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MappingProxyType

from hosts.cursor.head import HEAD_LINES, TRANSCRIPTS, may_stand_for, read_head
from hosts.cursor.instructions import CursorInstructions
from hosts.cursor.reader import CursorReader
from hosts.events import Head, Transcript
from hosts.homes import HostWithHomes
from hosts.listing import list_files
from hosts.reader import Line


class Cursor(HostWithHomes):
    name = "cursor"
    title = "Cursor"
    home_variable = ""
    usual_home = ".cursor"
    history_folders = MappingProxyType({"projects": (2, 3)})
    session_variable = ""
    head_lines = HEAD_LINES

    def _histories(self) -> Iterable[Path]:
        return self.home().resolve().glob(f"projects/*/{TRANSCRIPTS}")

    def _files(self, suffix: str) -> Iterator[str]:
        """`<id>/<id>`, or `<id>` alone from earlier versions. Subagents' files lie deeper."""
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

    def head(self, path: Path) -> Head | None:
        return read_head(path)

    def read(
        self, head: Head, lines: Iterable[Line], message_chars: int, call_chars: int
    ) -> Transcript:
        return CursorReader(head, message_chars, call_chars).read(lines)

    def instruction_files(self) -> CursorInstructions:
        return CursorInstructions()

    def skill_folder(self) -> Path:
        return Path.home() / ".agents" / "skills"

    def skill_folders(self) -> list[Path]:
        return [self.skill_folder(), self.home() / "skills", Path.home() / ".claude" / "skills"]

"""GitHub Copilot CLI."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MappingProxyType

from hosts.agent import Tuning
from hosts.copilot.cli import CopilotCli
from hosts.copilot.head import EVENTS, SESSIONS, read_head
from hosts.copilot.instructions import CopilotInstructions
from hosts.copilot.reader import CopilotReader
from hosts.events import Head, Transcript
from hosts.homes import HostWithHomes
from hosts.listing import list_files
from hosts.reader import Line
from hosts.source import LineFiles

_LIVE_SECONDS = 24 * 3600
_OLD_LAYOUTS = {SESSIONS: ".jsonl", "history-session-state": ".json"}


class _Sessions(LineFiles):
    def labels(self, locator: str) -> list[str]:
        """The folder has the session's name."""
        return super().labels(locator.removesuffix(f"/{EVENTS}"))


class Copilot(HostWithHomes):
    name = "copilot"
    title = "Copilot CLI"
    home_variable = "COPILOT_HOME"
    usual_home = ".copilot"
    history_folders = MappingProxyType({SESSIONS: (1,)})
    home_marks = ("config.json",)
    session_variable = "COPILOT_AGENT_SESSION_ID"

    def transcripts(self) -> Iterator[str]:
        return list_files(str(self.home().resolve() / SESSIONS), 1, (EVENTS,))

    def live_transcripts(self, workspace: Path) -> list[Path]:
        """No path names a workspace, so these are all the sessions that were written lately."""
        earliest = (time.time() - _LIVE_SECONDS) * 1e9
        stamps = self.source().stamps(self.transcripts())
        return [Path(path) for path, _, changed in stamps if changed >= earliest]

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        for name, suffix in _OLD_LAYOUTS.items():
            folder = self.home() / name
            if any(list_files(str(folder), 0, (suffix,))):
                notice = f"The {suffix} files in {folder} are not read: they have an early layout."
                yield folder, notice

    def source(self) -> LineFiles:
        return _Sessions(self)

    def head(self, path: Path) -> Head | None:
        return read_head(path)

    def read(
        self, head: Head, lines: Iterable[Line], message_chars: int, call_chars: int
    ) -> Transcript:
        return CopilotReader(head, message_chars, call_chars).read(lines)

    def cli(self, tuning: Tuning) -> CopilotCli:
        return CopilotCli(self.home(), tuning, self.home_variables())

    def instruction_files(self) -> CopilotInstructions:
        return CopilotInstructions(self.home())

    def skill_folder(self) -> Path:
        """With COPILOT_HOME set, it does not load the folder that the hosts share."""
        is_moved = os.environ.get(self.home_variable) or not self.is_usual()
        return self.home() / "skills" if is_moved else Path.home() / ".agents" / "skills"

    def skill_folders(self) -> list[Path]:
        return [self.skill_folder(), self.home() / "skills"]

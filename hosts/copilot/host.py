"""Copilot CLI's `Host` class: finds its sessions, and provides its reader, CLI and hooks."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MappingProxyType

from hosts.base.agent import Tuning
from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import list_files
from hosts.base.host import Host
from hosts.copilot.cli import CopilotCli
from hosts.copilot.head import EVENTS, SESSIONS, read_head
from hosts.copilot.hooks import CopilotHooks
from hosts.copilot.instructions import CopilotInstructions
from hosts.copilot.reader import CopilotReader

_OLD_LAYOUTS = {SESSIONS: ".jsonl", "history-session-state": ".json"}


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    home_variable = "COPILOT_HOME"
    usual_home = ".copilot"
    history_folders = MappingProxyType({SESSIONS: (1,)})
    suffixes = (EVENTS,)
    home_marks = ("config.json",)
    session_variable = "COPILOT_AGENT_SESSION_ID"

    def head(self, locator: Path) -> Head | None:
        return read_head(locator)

    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        return CopilotReader(head, options).read_file(locator)

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        for name, suffix in _OLD_LAYOUTS.items():
            folder = self.home() / name
            if any(list_files(str(folder), 0, (suffix,))):
                notice = f"The {suffix} files in {folder} are not read: they have an early layout."
                yield folder, notice

    def cli(self, tuning: Tuning) -> CopilotCli:
        return CopilotCli(self.home(), tuning, self.home_variables())

    def labels(self, locator: str) -> Iterable[str]:
        """Return the session's id, which is the name of the transcript's folder."""
        return super().labels(locator.removesuffix(f"/{EVENTS}"))

    def hooks(self) -> CopilotHooks:
        return CopilotHooks(self.home() / "hooks" / "sca.json")

    def instructions(self) -> CopilotInstructions:
        return CopilotInstructions(self.home())

    def skill_folders(self) -> list[Path]:
        """With COPILOT_HOME set, Copilot does not load skills from the shared ~/.agents/skills."""
        is_moved = os.environ.get(self.home_variable) or not self.is_usual()
        return [self.home() / "skills"] if is_moved else super().skill_folders()

"""Codex's `Host` class: finds its sessions, and provides its reader, CLI and hooks."""

from pathlib import Path
from types import MappingProxyType

from hosts.base.agent import Tuning
from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.host import Host
from hosts.codex.cli import CodexCli
from hosts.codex.head import HEAD_LINES, read_head
from hosts.codex.hooks import CodexHooks
from hosts.codex.instructions import CodexInstructions
from hosts.codex.reader import CodexReader


class Codex(Host):
    name = "codex"
    title = "Codex"
    home_variable = "CODEX_HOME"
    usual_home = ".codex"
    history_folders = MappingProxyType({"sessions": (3,), "archived_sessions": (0, 3)})
    suffixes = (".jsonl", ".jsonl.zst")
    home_marks = ("auth.json", "config.toml")
    session_variable = "CODEX_THREAD_ID"
    head_lines = HEAD_LINES

    def head(self, locator: Path) -> Head | None:
        return read_head(locator)

    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        return CodexReader(head, options).read_file(locator)

    def cli(self, tuning: Tuning) -> CodexCli:
        return CodexCli(self.home(), tuning, self.home_variables())

    def instructions(self) -> CodexInstructions:
        return CodexInstructions(self.home())

    def hooks(self) -> CodexHooks:
        return CodexHooks(self.cli(Tuning()))

    def skill_folders(self) -> list[Path]:
        return [Path.home() / ".agents" / "skills"]

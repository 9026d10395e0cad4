"""Codex."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from hosts.agent import Tuning
from hosts.codex.cli import CodexCli
from hosts.codex.head import HEAD_LINES, read_head
from hosts.codex.hooks import CodexHooks
from hosts.codex.instructions import CodexInstructions
from hosts.codex.reader import CodexReader
from hosts.events import Head, Transcript
from hosts.homes import HostWithHomes
from hosts.host import Instructions
from hosts.instructions import first_choice
from hosts.listing import list_files
from hosts.reader import Line

_LIVE_SECONDS = 24 * 3600


class Codex(HostWithHomes):
    name = "codex"
    title = "Codex"
    home_variable = "CODEX_HOME"
    usual_home = ".codex"
    history_folders = MappingProxyType({"sessions": (3,), "archived_sessions": (0, 3)})
    home_marks = ("auth.json", "config.toml")
    session_variable = "CODEX_THREAD_ID"
    head_lines = HEAD_LINES

    def transcripts(self) -> Iterator[str]:
        for folder in ("sessions", "archived_sessions"):
            yield from list_files(str(self.home().resolve() / folder), 3, (".jsonl", ".jsonl.zst"))

    def live_transcripts(self, workspace: Path) -> list[Path]:
        # A resumed session stays in its old date folder, so only the file's time tells.
        live = []
        for path in map(Path, self.transcripts()):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime < _LIVE_SECONDS:
                    live.append(path)
        return live

    def retention_days(self) -> int | None:
        return None

    def head(self, path: Path) -> Head | None:
        return read_head(path)

    def read(
        self, head: Head, lines: Iterable[Line], message_chars: int, call_chars: int
    ) -> Transcript:
        return CodexReader(head, message_chars, call_chars).read(lines)

    def cli(self, tuning: Tuning) -> CodexCli:
        return CodexCli(self.home(), tuning, self.home_variables())

    def instruction_files(self) -> CodexInstructions:
        return CodexInstructions(self.home())

    def instructions(self, checkout: Path | None, shared: bool) -> Instructions:
        return first_choice(self.instruction_files(), checkout, shared)

    def hooks(self) -> CodexHooks:
        return CodexHooks(self.home(), self.transcripts)

    def skill_folder(self) -> Path:
        return Path.home() / ".agents" / "skills"

"""Claude Code."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MappingProxyType

from hosts.agent import Tuning
from hosts.claude.cli import ClaudeCli
from hosts.claude.cowork import cowork_homes
from hosts.claude.head import HEAD_LINES, read_head
from hosts.claude.hooks import ClaudeHooks
from hosts.claude.instructions import ClaudeInstructions
from hosts.claude.reader import ClaudeReader
from hosts.claude.settings import read_settings
from hosts.events import Head, Transcript
from hosts.homes import HostWithHomes
from hosts.host import Instructions
from hosts.instructions import first_choice
from hosts.listing import list_files
from hosts.reader import Line


class Claude(HostWithHomes):
    name = "claude"
    title = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"
    usual_home = ".claude"
    history_folders = MappingProxyType({"projects": (1,)})
    home_marks = (".claude.json", ".credentials.json")
    session_variable = "CLAUDE_CODE_SESSION_ID"
    head_lines = HEAD_LINES

    def transcripts(self) -> Iterator[str]:
        return list_files(str(self.home().resolve() / "projects"), 1, (".jsonl",))

    def live_transcripts(self, workspace: Path) -> list[Path]:
        # The command may run in a folder below the one that the session started in. JavaScript
        # counts a character beyond U+FFFF as two, and long names end in a hash.
        names = {
            re.sub("[^A-Za-z0-9]", lambda c: "-" * (1 + (c[0] > "\uffff")), str(folder))[:200]
            for folder in (workspace, *workspace.parents)
        }
        paths = map(Path, self.transcripts())
        return [path for path in paths if path.parent.name[:200] in names]

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        return cowork_homes()

    def retention_days(self) -> int | None:
        return max(min(read_settings(self.home()).cleanup_period_days, 36500), 0)

    def head(self, path: Path) -> Head | None:
        return read_head(path)

    def read(
        self, head: Head, lines: Iterable[Line], message_chars: int, call_chars: int
    ) -> Transcript:
        return ClaudeReader(head, message_chars, call_chars).read(lines)

    def cli(self, tuning: Tuning) -> ClaudeCli:
        return ClaudeCli(self.home(), tuning, self.home_variables())

    def instruction_files(self) -> ClaudeInstructions:
        return ClaudeInstructions(self.home(), self.cli(Tuning()).version)

    def instructions(self, checkout: Path | None, shared: bool) -> Instructions:
        return first_choice(self.instruction_files(), checkout, shared)

    def hooks(self) -> ClaudeHooks:
        return ClaudeHooks(self.home(), self.cli(Tuning()))

    def skill_folder(self) -> Path:
        return self.home() / "skills"

"""Claude Code."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hosts.agent import Tuning
from hosts.claude.cli import ClaudeCli
from hosts.claude.head import HEAD_LINES, read_head
from hosts.claude.reader import ClaudeReader
from hosts.claude.settings import read_settings
from hosts.events import Head, Transcript
from hosts.host import Instructions
from hosts.listing import list_files
from hosts.reader import Line

_CODE = re.compile(rb"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(rb"(?<![\w/])@([^\s@]*AGENTS\.md)\b")


def _imports(file: Path, target: Path) -> bool:
    names = _IMPORT.findall(_CODE.sub(b"", file.read_bytes()))
    paths = (file.parent / os.path.expanduser(os.fsdecode(name)) for name in names)  # noqa: PTH111
    return any(path.resolve() == target.resolve() for path in paths)


class Claude:
    name = "claude"
    title = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"
    session_variable = "CLAUDE_CODE_SESSION_ID"
    head_lines = HEAD_LINES

    def home(self) -> Path:
        return Path(os.environ.get(self.home_variable) or Path.home() / ".claude").absolute()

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

    def retention_days(self) -> int | None:
        return read_settings(self.home()).cleanup_period_days

    def head(self, path: Path) -> Head | None:
        return read_head(path)

    def read(
        self, head: Head, lines: Iterable[Line], message_chars: int, call_chars: int
    ) -> Transcript:
        return ClaudeReader(head, message_chars, call_chars).read(lines)

    def cli(self, tuning: Tuning) -> ClaudeCli:
        return ClaudeCli(self.home(), tuning)

    def instructions(self, checkout: Path | None, shared: bool) -> Instructions:
        if checkout is None:
            return Instructions(self.home() / "CLAUDE.md")
        agents = checkout / "AGENTS.md"
        own: tuple[Path, ...] = (checkout / "CLAUDE.md", checkout / ".claude" / "CLAUDE.md")
        # In the home folder, the second is the file that every project loads.
        own = own[:1] if own[1].parent.resolve() == self.home().resolve() else own
        present = [file for file in own if file.is_file() or file.is_symlink()]
        for file in present:
            if file.is_file() and _imports(file, agents):
                return Instructions(agents, importer=file, others=own)
        # AGENTS.md is loaded only where there is no CLAUDE.md, so making one would hide it.
        fallback = agents if shared or agents.exists() else own[0]
        return Instructions(present[0] if present else fallback, others=(*own, agents))

    def skill_folder(self) -> Path:
        return self.home() / "skills"

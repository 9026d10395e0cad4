"""Claude Code's `Host` class: finds its sessions, and provides its reader, CLI and hooks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MappingProxyType

from hosts.base.agent import Tuning
from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import list_files
from hosts.base.host import Host
from hosts.claude.cli import ClaudeCli
from hosts.claude.head import HEAD_LINES, read_head
from hosts.claude.hooks import ClaudeHooks
from hosts.claude.instructions import ClaudeInstructions
from hosts.claude.reader import ClaudeReader
from hosts.claude.settings import read_settings

_APP_FOLDERS = ("Library/Application Support/Claude", ".config/Claude")
_COWORK_HOMES = "local-agent-mode-sessions/*/*/local_*/.claude"


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"
    usual_home = ".claude"
    history_folders = MappingProxyType({"projects": (1,)})
    home_marks = (".claude.json", ".credentials.json")
    session_variable = "CLAUDE_CODE_SESSION_ID"
    head_lines = HEAD_LINES

    def head(self, locator: Path) -> Head | None:
        return read_head(locator)

    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        return ClaudeReader(head, options).read_file(locator)

    def subagent_transcripts(self) -> Iterable[str]:
        """List the files in PROJECT/SESSION/subagents, and in workflows' folders below that."""
        files = list_files(str(self.home().resolve() / "projects"), 5, self.suffixes)
        return (path for path in files if "/subagents/" in path)

    def live_transcripts(self, workspace: Path) -> list[Path]:
        # The session may have started in a parent of `workspace`. A project's folder name is its
        # path with `-` for each non-alphanumeric character (two beyond U+FFFF, as in JavaScript).
        # Names over 200 characters end in a hash, so compare only the first 200.
        names = {
            re.sub("[^A-Za-z0-9]", lambda c: "-" * (1 + (c[0] > "\uffff")), str(folder))[:200]
            for folder in (workspace, *workspace.parents)
        }
        paths = map(Path, self.transcripts())
        return [path for path in paths if path.parent.name[:200] in names]

    def retention_days(self) -> int | None:
        return max(min(read_settings(self.home()).cleanup_period_days, 36500), 0)

    def cli(self, tuning: Tuning) -> ClaudeCli:
        return ClaudeCli(self.home(), tuning, self.home_variables())

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        """Yield the desktop app's Cowork sessions, each of which has a separate home folder."""
        for app in _APP_FOLDERS:
            notice = (
                f"The Claude desktop app's Cowork sessions are not read. Under [claude] in config"
                f'.toml, add "~/{app}/{_COWORK_HOMES}" to `homes`, and name an `agent` for them.'
            )
            homes = (Path.home() / app).glob(_COWORK_HOMES)
            yield from ((home, notice) for home in homes if any(self.at(home).transcripts()))

    def instructions(self) -> ClaudeInstructions:
        return ClaudeInstructions(self.home(), self.cli(Tuning()).version)

    def hooks(self) -> ClaudeHooks:
        return ClaudeHooks(self.home(), self.cli(Tuning()))

    def skill_folders(self) -> list[Path]:
        return [self.home() / "skills"]

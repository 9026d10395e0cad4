"""Claude Code's hooks, which are listed in its settings.json."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError
from hosts.base.hooks import Trust
from hosts.base.instructions import from_the_top
from hosts.calling.program import Program
from hosts.calling.scratch_home import scratch_folder
from hosts.hooks.json_hooks import JsonHooks
from hosts.hooks.protocol import EVENTS, TOOLS
from hosts.reading.settings import read_json

_OFFLINE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class _Settings(msgspec.Struct, rename="camel"):
    disable_all_hooks: bool | None = None
    allow_managed_hooks_only: bool = False


class ClaudeHooks(JsonHooks):
    events = EVENTS
    matcher = TOOLS.matcher

    def __init__(self, home: Path, cli: Program) -> None:
        super().__init__(home / "settings.json")
        self._cli = cli

    def trust(self, program: Sequence[str]) -> Trust:
        """Whether hooks would run in the current folder. Later settings files override earlier."""
        folders = (folder / ".claude" for folder in from_the_top(Path.cwd()))
        paths = [f / name for f in folders for name in ("settings.json", "settings.local.json")]
        managed = [read_json(Path(each, "managed-settings.json"), _Settings) for each in _MANAGED]
        layers = [*(read_json(path, _Settings) for path in (self.file, *paths)), *managed]
        switches = [each.disable_all_hooks for each in layers if each.disable_all_hooks is not None]
        if switches[-1:] == [True] or any(each.allow_managed_hooks_only for each in managed):
            return "disabled"
        return "rejected" if self._is_rejected() else "trusted"

    def _is_rejected(self) -> bool:
        """Whether `claude doctor` rejects settings.json. One invalid value can disable it all."""
        with suppress(ScaError), scratch_folder() as scratch:
            shutil.copyfile(self.file, scratch / self.file.name)
            env = self._cli.environment() | self._cli.scratch_home(scratch) | _OFFLINE
            report = self._cli.start(["doctor"], env).stdout.decode(errors="replace")
            faults = (line for line in report.splitlines() if f"{self.file.name} › " in line)
            return not all("was skipped" in line or "was ignored" in line for line in faults)
        return False

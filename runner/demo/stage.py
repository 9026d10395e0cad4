"""The demo's temporary home folder, with a project, a history and a data root in it."""

import json
import os
import shlex
import sys
import time
from datetime import timedelta
from importlib import resources
from pathlib import Path

from hosts.registry import HOSTS
from pipeline.base.model import now
from pipeline.guards.backtest import SAME_MOMENT
from pipeline.sessions.history import History
from pipeline.storage.root import Root
from runner.base.settings import Settings
from runner.demo import replay
from runner.drain.loop import Drain
from runner.drain.report import Report
from runner.drain.selection import Selection

EARLIER = {
    "claude-discount": 16,
    "codex-shipping": 9,
    "claude-chinese": 5,
    "codex-button": 3,
    "claude-remark": 2,
}
"""Each bundled session, and how many days ago it took place."""
LATER = {"claude-later": 0}
REPLAY = shlex.join([sys.executable, "-I", replay.__file__])
_HOME_VARIABLES = [h.home_variable for h in HOSTS.values()]
_ROW_GAP = timedelta(seconds=2.5 * SAME_MOMENT)
"""Far enough apart that no two rows count as the same moment."""

_HISTORY = {
    "claude": ".claude/projects/shop/{name}.jsonl",
    "codex": ".codex/sessions/{day:%Y/%m/%d}/rollout-{name}.jsonl",
}
_INSTRUCTIONS = """\
# Shop

A small web shop.

Add a line to CHANGELOG.md for each change that a customer can see.
"""


class Stage:
    def __init__(self, folder: Path) -> None:
        self.home = folder
        self.root = Root(folder / "data")
        self.project = folder / "shop"
        self.project.mkdir(parents=True)
        (self.project / "AGENTS.md").write_text(_INSTRUCTIONS)
        (self.project / "CLAUDE.md").write_text("@AGENTS.md\n")
        self._transcripts: dict[str, list[str]] = {host: [] for host in _HISTORY}

    def add_sessions(self, sessions: dict[str, int]) -> list[Path]:
        return [self._add_session(name, days) for name, days in sessions.items()]

    def _add_session(self, name: str, days: int) -> Path:
        host, start = name.partition("-")[0], now() - timedelta(days=days)
        text = resources.files(__package__).joinpath("sessions", f"{name}.jsonl").read_text("utf-8")
        rows = text.replace("{workspace}", json.dumps(str(self.project))[1:-1]).splitlines(True)
        times = ((start + n * _ROW_GAP).isoformat() for n in range(len(rows)))
        path = self.home / _HISTORY[host].format(name=name, day=start)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(row.replace("{time}", next(times)) for row in rows), "utf-8")
        os.utime(path, (start.timestamp(), start.timestamp()))
        # Today's session starts now, so wait until its last row is in the past.
        time.sleep(max(0, (start + len(rows) * _ROW_GAP - now()).total_seconds()))
        self._transcripts[host].append(str(path))
        return path

    def become_home(self) -> None:
        """Make the demo's folder this process's home, which hides the user's own files from it."""
        os.environ["HOME"] = str(self.home)
        for name in _HOME_VARIABLES:
            os.environ.pop(name, None)

    def drain(self, settings: Settings, recap_only: bool = False) -> Drain:
        """A drain that finds only the bundled sessions."""
        history = History(lambda host: self._transcripts.get(host, []))
        return Drain(
            self.root, settings, Selection(history=history), report=Report(recap_only=recap_only)
        )

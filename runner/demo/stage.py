"""The demo's temporary project, history and data root."""

import json
import os
import shlex
import sys
from datetime import timedelta
from importlib import resources
from pathlib import Path

from pipeline.base.model import now
from pipeline.sessions.history import History
from pipeline.storage.root import Root
from runner.demo import replay
from runner.drain.loop import Drain
from runner.drain.selection import Selection
from runner.settings import Settings

EARLIER = {"claude-money": 16, "codex-money": 9, "claude-chinese": 5, "codex-one-off": 2}
"""Each bundled session, and how many days ago it took place."""
LATER = {"claude-later": 0}
REPLAY = shlex.join([sys.executable, "-I", replay.__file__])


class Stage:
    def __init__(self, folder: Path) -> None:
        self.root = Root(folder / "data")
        self.project = folder / "shop"
        self._history = folder / "history"
        self._history.mkdir(parents=True)
        self.project.mkdir()
        (self.project / "AGENTS.md").write_text("# Shop\n\nA small web shop.\n")

    def add_sessions(self, sessions: dict[str, int]) -> list[Path]:
        for name, days in sessions.items():
            moment = now() - timedelta(days=days)
            text = (
                resources.files(__package__)
                .joinpath("sessions", f"{name}.jsonl")
                .read_text("utf-8")
            )
            text = text.replace("{workspace}", json.dumps(str(self.project))[1:-1])
            path = self._history / f"{name}.jsonl"
            path.write_text(text.replace("{time}", moment.isoformat()), "utf-8")
            os.utime(path, (moment.timestamp(), moment.timestamp()))
        return [self._history / f"{name}.jsonl" for name in sessions]

    def drain(self, settings: Settings) -> Drain:
        """A drain that finds only the bundled sessions."""
        history = History(lambda host: map(str, self._history.glob(f"{host}-*.jsonl")))
        return Drain(self.root, settings, Selection(history=history))

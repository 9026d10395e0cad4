"""One person's history, replayed through the real commands in a home folder of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.judgement import answer_folder

_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]+)"')
_ALL_TIME = ("--since", "36500d", "--idle", "0s")


def _last_written(transcript: Path) -> float:
    times = _TIMESTAMP.findall(transcript.read_bytes())
    return datetime.fromisoformat(max(times).decode()).timestamp() if times else 0


class Replay:
    """`source` has Claude Code's folder in claude/, and instruction files in instructions/*.txt."""

    def __init__(self, source: Path, home: Path, answers: Path) -> None:
        # Lessons' ids are in the prompts and depend on paths, so `home` is the same in every run.
        shutil.rmtree(home, ignore_errors=True)
        self.home = home
        self.root = home / ".session-correction-analysis"
        self.checkout = home / source.name
        (self.checkout / ".git").mkdir(parents=True)
        for file in source.glob("instructions/*.txt"):
            shutil.copyfile(file, self.checkout / file.stem)
        self._history = source / "claude"
        self._agent = answer_folder.agent_command(answers)
        self.transcripts = sorted(self._history.rglob("*.jsonl"), key=_last_written)

    def sca(self, *arguments: str) -> Any:
        env = {"HOME": str(self.home), "PATH": str(self.home / "bin"), "LANG": "C.UTF-8"}
        argv = [sys.executable, "-P", "-m", "runner", *arguments]
        done = subprocess.run(argv, env=env, cwd=self.home, capture_output=True, check=False)
        result = json.loads(done.stdout)
        if not result["ok"]:
            reasons = [each["reason"] for each in result.get("failed", ())]
            raise RuntimeError("\n".join(reasons or [result["error"]["message"]]))
        return result

    def add(self, transcripts: list[Path]) -> None:
        """Add sessions, and merge their projects into the checkout with the instruction files."""
        for transcript in transcripts:
            copy = self.home / ".claude" / transcript.relative_to(self._history)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(transcript, copy)
            os.utime(copy, (_last_written(transcript),) * 2)
        self.sca("drain", *_ALL_TIME, "--limit", "0", "--no-recap", "--discover-limit", "all")
        for project in self.sca("projects")["projects"]:
            if project["path"] != str(self.checkout):
                self.sca("projects", "merge", project["path"], str(self.checkout))

    def recap(self) -> int:
        """Return the number of model calls."""
        return int(self.sca("recap", *_ALL_TIME, "--agent-command", self._agent)["model_calls"])

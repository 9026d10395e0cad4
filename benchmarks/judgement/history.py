"""One person's history, replayed through the real commands in a home folder of its own."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]+)"')
ALL_TIME = ("--since", "36500d", "--idle", "0s")


def _timed_rows(transcript: Path) -> list[tuple[float, bytes]]:
    """Give each row the latest time so far, so that any moment cuts the file at one place."""
    rows, latest = [], 0.0
    for row in transcript.read_bytes().splitlines(keepends=True):
        if times := _TIMESTAMP.findall(row):
            latest = max(latest, datetime.fromisoformat(times[-1].decode()).timestamp())
        rows.append((latest, row))
    return rows


class Replay:
    """`source` has Claude Code's folder in claude/, and instruction files in instructions/*.txt."""

    def __init__(self, source: Path, home: Path, code: Path | None = None) -> None:
        """`code` is the checkout of another version of sca, to run in place of this one."""
        # Lessons' ids are in the prompts and depend on paths, so `home` is the same in every run.
        shutil.rmtree(home, ignore_errors=True)
        self.home = home
        self.root = home / ".session-correction-analysis"
        self.checkout = home / source.name
        (self.checkout / ".git").mkdir(parents=True)
        for file in source.glob("instructions/*.txt"):
            shutil.copyfile(file, self.checkout / file.stem)
        self.env = {"HOME": str(home), "PATH": str(home / "bin"), "LANG": "C.UTF-8"}
        self.env |= {"PYTHONPATH": str(code or Path(__file__).parents[2])}
        self._history = source / "claude"
        self.rows = {path: _timed_rows(path) for path in sorted(self._history.rglob("*.jsonl"))}
        self.transcripts = sorted(self.rows, key=lambda path: self.rows[path][-1][0])

    def sca(self, *arguments: str) -> Any:
        argv = [sys.executable, "-P", "-m", "runner", *arguments]
        done = subprocess.run(argv, env=self.env, cwd=self.home, capture_output=True, check=False)
        result = json.loads(done.stdout)
        if "error" in result:
            raise RuntimeError(result["error"]["message"])
        return result

    def add(self, transcripts: list[Path], until: float = math.inf) -> None:
        """Add sessions as they stood at a moment, and merge their projects into the checkout."""
        for transcript in transcripts:
            rows = [each for each in self.rows[transcript] if each[0] <= until]
            data = b"".join(row for _, row in rows)
            copy = self.home / ".claude" / transcript.relative_to(self._history)
            if rows and rows[-1][0] and not (copy.exists() and copy.stat().st_size == len(data)):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(data)
                os.utime(copy, (rows[-1][0],) * 2)
        self.sca("drain", *ALL_TIME, "--limit", "0", "--no-recap", "--discover-limit", "all")
        for project in self.sca("projects")["projects"]:
            if project["path"] != str(self.checkout):
                self.sca("projects", "merge", project["path"], str(self.checkout))

"""Runs the real command in a scratch home, and times it."""

import subprocess
import time
from pathlib import Path

Row = tuple[str, float, float, str]
"""What was measured, the figure, the most that it should be, and the raw numbers."""


Run = tuple[Path, list[str | Path]]
"""A home folder, and a command to run in it."""


MB = 1_000_000


REPEATS = 7


def run_in(home: Path, *argv: str | Path, stdin: bytes = b"") -> bytes:
    env = {"HOME": str(home), "LANG": "C.UTF-8", "PATH": str(home / "bin")}
    home.mkdir(exist_ok=True)
    done = subprocess.run(argv, input=stdin, env=env, cwd=home, capture_output=True, check=True)
    return done.stdout


def seconds_for(home: Path, *argv: str | Path, stdin: bytes = b"") -> float:
    started = time.perf_counter()
    run_in(home, *argv, stdin=stdin)
    return time.perf_counter() - started


def paired(one: Run, other: Run) -> tuple[float, float]:
    """Time two commands in turns, and return the round with the median ratio.

    A shared machine changes its speed, so the best times of the two may not be comparable.
    """
    rounds = [[seconds_for(home, *argv) for home, argv in (one, other)] for _ in range(REPEATS)]
    first, second = sorted(rounds, key=lambda times: times[0] / times[1])[REPEATS // 2]
    return first, second


def ratio(name: str, time: float, base: float, target: float) -> Row:
    return name, time / base, target, f"{time:.2f} s against {base:.2f} s"

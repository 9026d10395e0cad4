"""Speed and memory, as ratios from one run of the real command. See docs/benchmarks.md."""

import json
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import rule_speed, workloads
from benchmarks.timing import MB, REPEATS, Row, paired, ratio, run_in, seconds_for
from pipeline.storage.root import Root
from runner.schedule.job import job_command
from tests.support.harness import AGENT, RECORDED, SCA
from tests.support.opencode import agent, save_sessions, user

_EVERY_SESSION = ("--idle", "0", "--agent-command", AGENT)
_DRAIN = ("drain", "--no-recap", "--limit", "all", "--discover-limit", "all", *_EVERY_SESSION)
_BARE_LOOP = (
    "import json, sys\nfor p in sys.argv[1:]:\n for line in open(p, 'rb'): json.loads(line)"
)
# A child's peak counts from the fork, so a small process starts the one that is measured.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def start_up(folder: Path, source: Path) -> Iterator[Row]:
    def hook() -> float:
        session = workloads.session(folder, str(folder), 5)
        event = json.dumps({"transcript_path": str(session)}).encode()
        return seconds_for(folder, script, "register", "--hook", stdin=event)

    script = Path(sys.executable).with_name("sca")
    job = job_command(Root(folder / "root"), "0 3 1 1 *")
    # The first tick is due. The later ones are not, until New Year's Day.
    seconds_for(folder, *job)
    runs: tuple[Callable[[], float], ...] = (
        lambda: seconds_for(folder, sys.executable, "-c", "pass"),
        lambda: seconds_for(folder, script, "--version"),
        lambda: seconds_for(folder, *job),
        hook,
    )
    rounds = [[run() for run in runs] for _ in range(3 * REPEATS)]
    python, version, tick, registering = map(min, zip(*rounds, strict=True))
    yield ratio("sca --version / python -c pass", version, python, 10)
    yield ratio("a tick that is not due / the same", tick, python, 20)
    yield ratio("register --hook / the same", registering, python, 20)


def reading(folder: Path, source: Path) -> Iterator[Row]:
    files = workloads.transcripts(source, folder / "copies", 250 * MB)
    ours, bare = paired(
        (folder, [*SCA, "inspect", *files]), (folder, [sys.executable, "-c", _BARE_LOOP, *files])
    )
    yield ratio("inspect 250 MB / a json.loads loop", ours, bare, 0.36)


def large_root(folder: Path, source: Path) -> Iterator[Row]:
    full, empty, made = folder / "full", folder / "empty", 0
    for size, targets in ((3000, {"drain": 1.5}), (10_000, {"drain": 2, "inbox": 3, "status": 3})):
        workloads.finished_records(full, made, size)
        made = size
        for name, target in targets.items():
            large, small = paired((full, [*SCA, name]), (empty, [*SCA, name]))
            yield ratio(f"idle {name}, {size:,} records / none", large, small, target)
    shutil.rmtree(full / ".session-correction-analysis" / "runtime")
    yield (
        "the same drain with no cache, seconds",
        seconds_for(full, *SCA, "drain"),
        float("inf"),
        "",
    )


def many_rules(folder: Path, source: Path) -> Iterator[Row]:
    workloads.finished_records(folder, 0, 5000)
    workloads.adopted_rules(folder, 1000)
    stats, inbox = paired((folder, [*SCA, "stats"]), (folder, [*SCA, "inbox"]))
    yield ratio("stats / inbox, 5,000 sessions, 1,000 rules", stats, inbox, 2)


def large_database(folder: Path, source: Path) -> Iterator[Row]:
    """One session in ten has a record, and the others are older than the drain's window."""
    full, empty = folder / "full", folder / "empty"
    for home, age, count in ((full, 30 * 86400, 9000), (full, 3600, 1000), (empty, 0, 0)):
        sessions = {f"ses_{age}x{n}": [user("Go"), agent("Done. " * 30)] for n in range(count)}
        save_sessions(sessions, "/shop", home / ".local/share/opencode", age)
        run_in(home, *SCA, *_DRAIN, "--host", "opencode")
    run: list[str | Path] = [*SCA, "drain", "--no-recap", "--host", "opencode"]
    large, small = paired((full, run), (empty, run))
    yield ratio("idle drain, 10,000 OpenCode sessions / none", large, small, 2)


def memory(folder: Path, source: Path) -> Iterator[Row]:
    workloads.with_long_lines(folder, source, 500 * MB, 20 * MB)
    peak = int(run_in(folder, sys.executable, "-c", _PEAK, *SCA, *_DRAIN))
    unit = 1 if sys.platform == "darwin" else 1024
    yield "peak MB draining 500 MB with 20 MB lines", peak * unit / MB, 250, ""


def growth(folder: Path, source: Path) -> Iterator[Row]:
    def drain(sessions: int, messages: int) -> float:
        home = folder / f"{sessions}x{messages}"
        for number in range(sessions):
            workloads.session(home, "/shop", messages, f"Rule number {number % 20}")
        return seconds_for(home, *SCA, *_DRAIN)

    yield ratio("a session of 6,000 messages / 600", drain(1, 6000), drain(1, 600), 12)
    yield ratio("a drain of 1,000 sessions / 100", drain(1000, 5), drain(100, 5), 12)


def recap(folder: Path, source: Path) -> Iterator[Row]:
    def cost(sessions: int) -> tuple[float, int]:
        home = folder / str(sessions)
        workloads.sessions_with_reminders(home, sessions)
        seconds = seconds_for(home, *SCA, "recap", *_EVERY_SESSION)
        calls = map(json.loads, (home / "calls.jsonl").read_bytes().splitlines())
        return seconds, sum(len(call["prompt"].encode()) for call in calls)

    (large, large_bytes), (small, small_bytes) = cost(5000), cost(500)
    yield ratio("a recap of 5,000 sessions / 500", large, small, 12)
    sent = f"{large_bytes:,} against {small_bytes:,}"
    yield "the bytes that they send", large_bytes / small_bytes, 12, sent


def jobs(folder: Path, source: Path) -> Iterator[Row]:
    def drain(count: int) -> float:
        home = folder / str(count)
        for project in "abcd":
            workloads.session(home, f"/{project}", 5)
        (home / "agent.json").write_text(json.dumps({"after": 0, "steps": [{"sleep": 2}]}))
        return seconds_for(home, *SCA, *_DRAIN, "--jobs", str(count))

    yield ratio("--jobs 4 / --jobs 1, with a 2 s agent", drain(4), drain(1), 1 / 3)


MEASURES: list[Callable[[Path, Path], Iterator[Row]]] = [
    start_up,
    reading,
    large_root,
    large_database,
    many_rules,
    memory,
    growth,
    recap,
    rule_speed.hook_events,
    rule_speed.offers,
    rule_speed.back_test,
    rule_speed.counting,
    rule_speed.importing,
    jobs,
]


def main(
    transcripts: Annotated[Path, typer.Option(help="A folder of real transcripts.")] = RECORDED,
    only: Annotated[list[str] | None, typer.Option(help="A measure's name. Repeatable.")] = None,
) -> None:
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for measure in MEASURES:
        if only and measure.__name__ not in only:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for name, figure, target, raw in measure(Path(folder).resolve(), transcripts):
                verdict = f"{'met' if figure <= target else 'MISSED'} (at most {target:.3g})"
                print(f"{name:44}{figure:7.2f}  {verdict * (target < 1e9):22}{raw}", flush=True)


if __name__ == "__main__":
    typer.run(main)

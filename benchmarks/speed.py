"""Speed and memory, as ratios from one run of the real command. See docs/benchmarks.md."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import workloads
from pipeline.storage.root import Root
from runner.rules.hook_install import hook_argv
from runner.schedule.job import job_command
from tests.support.harness import AGENT, RECORDED, SCA
from tests.support.opencode import agent, save_sessions, user

Row = tuple[str, float, float, str]
"""What was measured, the figure, the most that it should be, and the raw numbers."""

Run = tuple[Path, list[str | Path]]
"""A home folder, and a command to run in it."""

_MB = 1_000_000
_REPEATS = 7
_EVERY_SESSION = ("--idle", "0", "--agent-command", AGENT)
_DRAIN = ("drain", "--no-recap", "--limit", "all", "--discover-limit", "all", *_EVERY_SESSION)
_GUARDS: list[dict[str, object]] = [
    {"runs": ["git commit", "git push"], "unless_ran": ["make lint"]},
    {"runs": ["gh pr create"], "without_flags": ["--draft", "-d"]},
    {"edits": ["migrations/**"]},
    {"edits": ["*.ts"], "adds": r": any\b"},
]
_BARE_LOOP = (
    "import json, sys\nfor p in sys.argv[1:]:\n for line in open(p, 'rb'): json.loads(line)"
)
# A child's peak counts from the fork, so a small process starts the one that is measured.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def _run(home: Path, *argv: str | Path, stdin: bytes = b"") -> bytes:
    env = {"HOME": str(home), "LANG": "C.UTF-8", "PATH": str(home / "bin")}
    home.mkdir(exist_ok=True)
    done = subprocess.run(argv, input=stdin, env=env, cwd=home, capture_output=True, check=True)
    return done.stdout


def _seconds(home: Path, *argv: str | Path, stdin: bytes = b"") -> float:
    started = time.perf_counter()
    _run(home, *argv, stdin=stdin)
    return time.perf_counter() - started


def _paired(one: Run, other: Run) -> tuple[float, float]:
    """Time two commands in turns, and return the round with the median ratio.

    A shared machine changes its speed, so the best times of the two may not be comparable.
    """
    rounds = [[_seconds(home, *argv) for home, argv in (one, other)] for _ in range(_REPEATS)]
    first, second = sorted(rounds, key=lambda times: times[0] / times[1])[_REPEATS // 2]
    return first, second


def _ratio(name: str, time: float, base: float, target: float) -> Row:
    return name, time / base, target, f"{time:.2f} s against {base:.2f} s"


def start_up(folder: Path, source: Path) -> Iterator[Row]:
    def hook() -> float:
        session = workloads.session(folder, str(folder), 5)
        event = json.dumps({"transcript_path": str(session)}).encode()
        return _seconds(folder, script, "register", "--hook", stdin=event)

    script = Path(sys.executable).with_name("sca")
    job = job_command(Root(folder / "root"), "0 3 1 1 *")
    # The first tick is due. The later ones are not, until New Year's Day.
    _seconds(folder, *job)
    runs: tuple[Callable[[], float], ...] = (
        lambda: _seconds(folder, sys.executable, "-c", "pass"),
        lambda: _seconds(folder, script, "--version"),
        lambda: _seconds(folder, *job),
        hook,
    )
    rounds = [[run() for run in runs] for _ in range(3 * _REPEATS)]
    python, version, tick, registering = map(min, zip(*rounds, strict=True))
    yield _ratio("sca --version / python -c pass", version, python, 10)
    yield _ratio("a tick that is not due / the same", tick, python, 20)
    yield _ratio("register --hook / the same", registering, python, 20)


def reading(folder: Path, source: Path) -> Iterator[Row]:
    files = workloads.transcripts(source, folder / "copies", 250 * _MB)
    ours, bare = _paired(
        (folder, [*SCA, "inspect", *files]), (folder, [sys.executable, "-c", _BARE_LOOP, *files])
    )
    yield _ratio("inspect 250 MB / a json.loads loop", ours, bare, 0.36)


def large_root(folder: Path, source: Path) -> Iterator[Row]:
    full, empty, made = folder / "full", folder / "empty", 0
    for size, targets in ((3000, {"drain": 1.5}), (10_000, {"drain": 2, "inbox": 3, "status": 3})):
        workloads.finished_records(full, made, size)
        made = size
        for name, target in targets.items():
            large, small = _paired((full, [*SCA, name]), (empty, [*SCA, name]))
            yield _ratio(f"idle {name}, {size:,} records / none", large, small, target)
    shutil.rmtree(full / ".session-correction-analysis" / "runtime")
    yield "the same drain with no cache, seconds", _seconds(full, *SCA, "drain"), float("inf"), ""


def many_rules(folder: Path, source: Path) -> Iterator[Row]:
    workloads.finished_records(folder, 0, 5000)
    workloads.adopted_rules(folder, 1000)
    stats, inbox = _paired((folder, [*SCA, "stats"]), (folder, [*SCA, "inbox"]))
    yield _ratio("stats / inbox, 5,000 sessions, 1,000 rules", stats, inbox, 2)


def large_database(folder: Path, source: Path) -> Iterator[Row]:
    """One session in ten has a record, and the others are older than the drain's window."""
    full, empty = folder / "full", folder / "empty"
    for home, age, count in ((full, 30 * 86400, 9000), (full, 3600, 1000), (empty, 0, 0)):
        sessions = {f"ses_{age}x{n}": [user("Go"), agent("Done. " * 30)] for n in range(count)}
        save_sessions(sessions, "/shop", home / ".local/share/opencode", age)
        _run(home, *SCA, *_DRAIN, "--host", "opencode")
    run: list[str | Path] = [*SCA, "drain", "--no-recap", "--host", "opencode"]
    large, small = _paired((full, run), (empty, run))
    yield _ratio("idle drain, 10,000 OpenCode sessions / none", large, small, 2)


def memory(folder: Path, source: Path) -> Iterator[Row]:
    workloads.with_long_lines(folder, source, 500 * _MB, 20 * _MB)
    peak = int(_run(folder, sys.executable, "-c", _PEAK, *SCA, *_DRAIN))
    unit = 1 if sys.platform == "darwin" else 1024
    yield "peak MB draining 500 MB with 20 MB lines", peak * unit / _MB, 250, ""


def growth(folder: Path, source: Path) -> Iterator[Row]:
    def drain(sessions: int, messages: int) -> float:
        home = folder / f"{sessions}x{messages}"
        for number in range(sessions):
            workloads.session(home, "/shop", messages, f"Rule number {number % 20}")
        return _seconds(home, *SCA, *_DRAIN)

    yield _ratio("a session of 6,000 messages / 600", drain(1, 6000), drain(1, 600), 12)
    yield _ratio("a drain of 1,000 sessions / 100", drain(1000, 5), drain(100, 5), 12)


def recap(folder: Path, source: Path) -> Iterator[Row]:
    def cost(sessions: int) -> tuple[float, int]:
        home = folder / str(sessions)
        workloads.sessions_with_reminders(home, sessions)
        seconds = _seconds(home, *SCA, "recap", *_EVERY_SESSION)
        calls = map(json.loads, (home / "calls.jsonl").read_bytes().splitlines())
        return seconds, sum(len(call["prompt"].encode()) for call in calls)

    (large, large_bytes), (small, small_bytes) = cost(5000), cost(500)
    yield _ratio("a recap of 5,000 sessions / 500", large, small, 12)
    sent = f"{large_bytes:,} against {small_bytes:,}"
    yield "the bytes that they send", large_bytes / small_bytes, 12, sent


def _guarded_rule(home: Path, guard: dict[str, object], *options: str | Path) -> str:
    (home / "guard.json").write_text(json.dumps(guard))
    added = json.loads(_run(home, *SCA, "rules", "--add", f"Obey {guard}", *options))
    _run(home, *SCA, "guard", "set", added["rule_id"], "--file", "guard.json")
    return str(added["rule_id"])


def guard_hook(folder: Path, source: Path) -> Iterator[Row]:
    def event(project: Path, tool: str, **given: str) -> bytes:
        sent = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(project)}
        return json.dumps(sent | {"tool_name": tool, "tool_input": given}).encode()

    guarded, other = folder / "shop", folder / "blog"
    for project in (guarded, other):
        (project / ".git").mkdir(parents=True)
    for guard in _GUARDS:
        _guarded_rule(folder, {**guard, "action": "deny"}, "--workspace", guarded)
    command = "cd src && git push -u origin fix && gh pr create --fill | tail -3"
    edit = event(guarded, "Write", file_path="a.ts", content="let a = 1\n" * 200 + "let b: any")
    cases = {
        "hook refuses a command / python -c pass": (event(guarded, "Bash", command=command), 6),
        "hook refuses an edit / the same": (edit, 6),
        "hook in an unguarded project / the same": (event(other, "Bash", command=command), 3),
    }
    hook = hook_argv(Root(folder / ".session-correction-analysis"))
    for name, (sent, target) in cases.items():
        assert (b"deny" in _run(folder, *hook, stdin=sent)) == ("refuses" in name)
        rounds = [
            (_seconds(folder, *hook, stdin=sent), _seconds(folder, sys.executable, "-c", "pass"))
            for _ in range(5 * _REPEATS)
        ]
        ours, python = map(min, zip(*rounds, strict=True))
        yield name, ours / python, target, f"{ours * 1000:.0f} ms against {python * 1000:.0f} ms"


def back_test(folder: Path, source: Path) -> Iterator[Row]:
    """The rule is user-wide, so that the calls of every file are checked."""
    rule_id = _guarded_rule(folder, _GUARDS[0], "--scope", "user")
    files = workloads.in_homes(folder, workloads.transcripts(source, folder / "copies", 100 * _MB))
    test: list[str | Path] = [*SCA, "guard", "test", "--file", "guard.json", "--rule", rule_id]
    assert json.loads(_run(folder, *test))["calls"]
    ours, inspecting = _paired((folder, test), (folder, [*SCA, "inspect", *files]))
    yield _ratio("guard test / inspect, 100 MB", ours, inspecting, 2)


def jobs(folder: Path, source: Path) -> Iterator[Row]:
    def drain(count: int) -> float:
        home = folder / str(count)
        for project in "abcd":
            workloads.session(home, f"/{project}", 5)
        (home / "agent.json").write_text(json.dumps({"after": 0, "steps": [{"sleep": 2}]}))
        return _seconds(home, *SCA, *_DRAIN, "--jobs", str(count))

    yield _ratio("--jobs 4 / --jobs 1, with a 2 s agent", drain(4), drain(1), 1 / 3)


MEASURES: list[Callable[[Path, Path], Iterator[Row]]] = [
    start_up,
    reading,
    large_root,
    large_database,
    many_rules,
    memory,
    growth,
    recap,
    guard_hook,
    back_test,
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

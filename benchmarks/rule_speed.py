"""The speed of the hook, and of what else grows with guards and rules. `speed.py` runs these."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks import workloads
from benchmarks.timing import MB, REPEATS, Row, paired, ratio, run_in, seconds_for
from pipeline.storage.guard import Guard
from pipeline.storage.root import Root
from runner.rules.hook_install import hook_argv
from tests.support.harness import AGENT, SCA

_ROOT = ".session-correction-analysis"
_COMMAND = {"command": "cd src && git push -u origin fix && gh pr create --fill | tail -3"}
_PRINT_OPENED = (
    "import runpy, sys; sys.addaudithook(lambda event, of: event == 'open' and print(of[0]));"
    "runpy.run_module('runner', run_name='__main__')"
)
_EDIT = {"file_path": "a.ts", "content": "let a = 1\n" * 200 + "let b: any"}


def _fifty_guards() -> list[Guard]:
    """Five common guards, and nine variations of each moment."""
    given: list[dict[str, object]] = [
        {"runs": ["git commit", "git push"], "unless_ran": ["make lint"], "action": "deny"},
        {"runs": ["gh pr create"], "without_flags": ["--draft", "-d"], "action": "deny"},
        {"edits": ["*.ts"], "adds": r": any\b", "action": "deny"},
        {"finish": True, "edited": ["src/**"], "unless_ran": ["make test"], "action": "pause"},
        {"asked": "(?i)review comments"},
    ]
    for n in range(9):
        given += [
            {"runs": [f"tool{n} publish"], "unless_ran": [f"make check{n}"]},
            {"edits": [f"part{n}/**"], "adds": rf"\bword{n}\b"},
            {"finish": True, "edited": [f"*.e{n}"], "unless_edited": [f"docs/{n}.md"]},
            {"asked": f"(?i)topic {n}|subject {n}"},
            {"uses": [f"mcp__server{n}__*"]},
        ]
    return [Guard.model_validate(each) for each in given]


def _checkout(folder: Path) -> Path:
    (folder / ".git").mkdir(parents=True)
    return folder


def _event(name: str, project: Path, **fields: object) -> bytes:
    sent = {"hook_event_name": name, "session_id": "s", "cwd": str(project), **fields}
    return json.dumps(sent).encode()


def _hook_row(home: Path, name: str, sent: bytes, target: float) -> Row:
    hook = hook_argv(Root(home / _ROOT))
    rounds = [
        (seconds_for(home, *hook, stdin=sent), seconds_for(home, sys.executable, "-c", "pass"))
        for _ in range(3 * REPEATS)
    ]
    ours, python = map(min, zip(*rounds, strict=True))
    assert not (home / _ROOT / "runtime/guards/faults.jsonl").exists()
    return name, ours / python, target, f"{ours * 1000:.0f} ms against {python * 1000:.0f} ms"


def hook_events(folder: Path, source: Path) -> Iterator[Row]:
    """Each event against `python -c pass`, with 50 guards, after 5,000 calls in the session."""
    shop, blog = _checkout(folder / "shop"), _checkout(folder / "blog")
    workloads.guarded_rules(folder, _fifty_guards(), shop)

    def call(project: Path, tool: str, given: dict[str, str], number: int = -1) -> bytes:
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": f"call-{number}"}
        return _event("PreToolUse", project, **fields)

    edits = ({"file_path": f"src/{n}.e{n % 9}", "content": "new"} for n in count())
    earlier = [
        call(shop, "Write", next(edits), n)
        if n % 2
        else call(shop, "Bash", {"command": f"make check{n % 9}"}, n)
        for n in range(5000)
    ]
    # One process answers the earlier calls, which saves 5,000 starts.
    replay = (
        "import sys; from runner.hook.answer import answer\n"
        "for line in sys.stdin.buffer: answer(sys.argv[1], '', line)"
    )
    run_in(folder, sys.executable, "-c", replay, folder / _ROOT, stdin=b"\n".join(earlier))
    cases = {
        "hook refuses a command / python -c pass": (call(shop, "Bash", _COMMAND), b"deny", 6),
        "hook refuses an edit / the same": (call(shop, "Write", _EDIT), b"deny", 6),
        "hook at the end of a turn / the same": (_event("Stop", shop), b"Obey", 6),
        "hook at a prompt / the same": (
            _event("UserPromptSubmit", shop, prompt="See the review comments"),
            b"reminder",
            6,
        ),
        "hook at a session's start / the same": (_event("SessionStart", shop), b"Obey", 6),
        "hook, no guard concerned / the same": (call(shop, "Bash", {"command": "ls"}), b"", 3),
        "hook, another project's guard / the same": (call(blog, "Bash", _COMMAND), b"", 3),
    }
    for name, (sent, expected, target) in cases.items():
        said = run_in(folder, *hook_argv(Root(folder / _ROOT)), stdin=sent)
        assert expected in said and bool(expected) == bool(said), name
        yield _hook_row(folder, name, sent, target)


def offers(folder: Path, source: Path) -> Iterator[Row]:
    shop, hook = _checkout(folder / "shop"), hook_argv(Root(folder / _ROOT))
    workloads.finished_records(folder, 0, 3000)
    for _ in range(2):
        workloads.session(folder, str(shop), 3, "Open drafts")
    run_in(folder, *SCA, "drain", "--idle", "0", "--agent-command", AGENT)
    start = _event("SessionStart", shop, source="startup")
    assert b"Open drafts" in run_in(folder, *hook, stdin=start)
    yield _hook_row(folder, "hook at the start, 3,000 records / the same", start, 6)
    prompt = _event("UserPromptSubmit", shop, prompt="Go on")
    yield _hook_row(folder, "hook at a prompt, 3,000 records / the same", prompt, 6)

    def adopt(number: int) -> tuple[float, float]:
        typed = _event("UserPromptSubmit", shop, prompt=f"sca rule: Typed {number}")
        began = time.perf_counter()
        assert b"your rule here" in run_in(folder, *hook, stdin=typed)
        add = "rules", "--add", f"Added {number}", "--workspace", shop
        return time.perf_counter() - began, seconds_for(folder, *SCA, *add)

    typing, adding = map(min, zip(*map(adopt, range(REPEATS)), strict=True))
    yield ratio("`sca rule:` in a prompt / rules --add", typing, adding, 1)


def _real_history(folder: Path, source: Path) -> list[Path]:
    return workloads.in_homes(folder, workloads.transcripts(source, folder / "copies", 100 * MB))


def back_test(folder: Path, source: Path) -> Iterator[Row]:
    """The rules are user-wide, so that the calls of every file are checked."""
    files = _real_history(folder, source)
    workloads.guarded_rules(folder, _fifty_guards())
    test: list[str | Path] = [*SCA, "guard", "test"]
    assert json.loads(run_in(folder, *test))["calls"]
    ours, inspecting = paired((folder, test), (folder, [*SCA, "inspect", *files]))
    yield ratio("guard test, 50 guards / inspect, 100 MB", ours, inspecting, 2)


def counting(folder: Path, source: Path) -> Iterator[Row]:
    guarded, plain = folder / "guarded", folder / "plain"
    drain: list[str | Path] = [*SCA, "drain", "--agent-command", AGENT]
    for home, guards in ((guarded, _fifty_guards()), (plain, [None] * 50)):
        workloads.finished_records(home, 0, 300)
        workloads.guarded_rules(home, guards)
        run_in(home, *drain)
    yield ratio("idle drain, 50 guards / none", *paired((guarded, drain), (plain, drain)), 1.1)

    def read_whole() -> int:
        """Run `stats`. It opens a transcript once for its first lines, and again to read it."""
        lines = run_in(guarded, sys.executable, "-c", _PRINT_OPENED, "stats").splitlines()
        return sum(times > 1 for times in Counter(e for e in lines if b".claude/" in e).values())

    assert read_whole()
    workloads.session(guarded, "/shop", 5)
    yield "transcripts read again by a second `stats`", read_whole() - 1, 0, ""


def importing(folder: Path, source: Path) -> Iterator[Row]:
    def cost(rules: int) -> float:
        laptop, export = folder / f"laptop-{rules}", folder / f"{rules}.jsonl"
        workloads.guarded_rules(laptop, [None] * rules)
        run_in(laptop, *SCA, "export", "--out", export)
        return seconds_for(folder / f"desktop-{rules}", *SCA, "import", export, "--yes")

    yield ratio("an import of 10,000 rules / 1,000", cost(10_000), cost(1000), 12)

"""Runs the real `sca` command in a scratch home."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import frontmatter

from tests.support import agent
from tests.support.forked import REPO, Forked, can_fork

RECORDED = REPO / "tests" / "data" / "recorded"
SCA = [sys.executable, "-P", "-m", "runner"]
STAND_IN = [sys.executable, "-IS", agent.__file__]
AGENT = shlex.join([*STAND_IN, "command"])


PATIENCE = 60


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def snapshot(folder, skip=("runtime",)):
    """Every file's bytes, to show that nothing changed."""
    files = (p for p in folder.rglob("*") if p.is_file())
    return {p: p.read_bytes() for p in files if not set(skip) & set(p.relative_to(folder).parts)}


class Harness:
    argv = SCA
    agent = AGENT
    cold = False
    """Set this to start a new Python for each command, which shows what it fails to import."""

    def __init__(self, home):
        self.home = home
        self.root = home / ".session-correction-analysis"
        self.bin = home / "bin"
        self.project = home / "shop"
        self.project.mkdir()

    def start(self, *arguments, cwd=None, env=None, module="runner"):
        """The running process of `python -m runner`, or of a module that wraps it."""
        arguments, cwd, env = list(map(str, arguments)), cwd or self.home, os.environ | (env or {})
        if not self.cold and can_fork(env):
            return Forked(module, arguments, cwd, env)
        pipe = subprocess.PIPE
        argv = [sys.executable, "-P", "-m", module, *arguments]
        return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env)

    def raw(self, *arguments, stdin=b"", **options):
        """The exit status, stdout and stderr."""
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate(stdin, timeout=240)
        assert b"Traceback" not in stderr, stderr.decode()
        return process.returncode, stdout.decode(), stderr.decode()

    def __call__(self, *arguments, exit=0, **options):
        status, stdout, stderr = self.raw(*arguments, **options)
        assert status == exit, stdout + stderr
        result = json.loads(stdout)
        assert result["ok"] == (status == 0)
        return result

    def error(self, *arguments, exit=2, **options):
        error = self(*arguments, exit=exit, **options)["error"]
        assert error["code"] != "internal_error"
        assert error["message"] and error["next_step"]
        return error

    def drain(self, *arguments, **options):
        """A drain of session packets alone."""
        return self("drain", "--agent-command", AGENT, "--no-recap", *arguments, **options)

    def recap(self, *arguments, **options):
        return self("recap", "--agent-command", AGENT, *arguments, **options)

    def register(self, session, *arguments):
        return self("register", "--transcript", session.save(), *arguments)["record_id"]

    def prepare(self, record_id, *arguments):
        """The run's id and its packet."""
        prepared = self("prepare", record_id, *arguments)
        return prepared["run_id"], json.loads(Path(prepared["packet_path"]).read_bytes())

    def ingest(self, record_id, run_id, submission, **options):
        data = submission if isinstance(submission, bytes) else json.dumps(submission).encode()
        return self(
            "ingest", record_id, "--run", run_id, "--submission", "-", stdin=data, **options
        )

    def analysed(self, session):
        record_id = self.register(session)
        self.drain("--record", record_id)
        return record_id

    def review(self, record_id, action, *arguments, candidate="learning-001", **options):
        return self(
            "review", record_id, "--candidate", candidate, "--action", action, *arguments, **options
        )

    def accept(self, record_id, *arguments, candidate="learning-001"):
        self.review(record_id, "approve", candidate=candidate)
        return self("adopt", record_id, "--candidate", candidate, *arguments)["rule_id"]

    def file(self, record_id, name="analyze.md"):
        return self.root / "records" / record_id / name

    def header(self, record_id):
        return frontmatter.load(self.file(record_id)).metadata

    def configure(self, text):
        self.root.mkdir(exist_ok=True)
        (self.root / "config.toml").write_text(text, "utf-8")

    def program(self, name, script):
        """Put a shell script on PATH."""
        path = self.bin / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def install_crontab(self, text=""):
        """Put a `crontab` on PATH that keeps its table in ~/crontab."""
        table = self.home / "crontab"
        table.write_text(text)
        self.program("crontab", f'if [ "$1" = -l ]; then cat {table}; else cat > {table}; fi')

    def install_hosts(self, *names):
        for name in names or ("claude", "codex"):
            self.program(name, f'exec {shlex.join([*STAND_IN, name])} "$@"')

    def script(self, *steps):
        """What the stand-in agent does in its next calls. The last step repeats.

        `say`: answer with this text. `misquote`: spoil a quote. `exit`, with `stdout`, `stderr`,
        `output_file`: end so. `sleep`, `wait_for` (a path), `run` (an argv): do that first.
        `flood`: print without end. `child`: start a child, and write both process ids to this
        path. `session`: the session id to report.
        """
        script = {"after": len(self.calls()), "steps": steps}
        (self.home / "agent.json").write_text(json.dumps(script, default=str))

    def calls(self):
        path = self.home / "calls.jsonl"
        return list(map(json.loads, path.read_bytes().split(b"\n")[:-1])) if path.exists() else []

    def packets(self):
        return [agent.packet_in(call["prompt"]) for call in self.calls()]


def targets(packet):
    """The text of each message that a packet asks about."""
    excerpts = {item["id"]: item["excerpt"] for item in packet["evidence"]}
    return [excerpts[each["evidence_id"]] for each in packet["user_coverage"]]

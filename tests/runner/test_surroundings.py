"""sca on a machine whose terminal, streams or import path are not the usual ones."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.storage.root import Root
from runner.schedule.job import job_command
from tests.support.harness import SCA, wait_until
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude

SCRIPT = [sys.executable, "-P", "-c", "from sca_main import main; main()"]


def in_shell(line, stdin=b""):
    argv = ["sh", "-c", f"{shlex.join(SCA)} {line}"]
    done = subprocess.run(argv, input=stdin, capture_output=True, check=False)
    return done.returncode, done.stderr.decode()


def hook_event(sca):
    return json.dumps({"transcript_path": str(Claude(sca.project).talk("Hi").save())}).encode()


def test_a_latin_1_terminal_shows_escapes_for_the_letters_that_it_lacks(sca):
    latin = {"PYTHONIOENCODING": "latin-1"}
    terminal = Terminal("inspect", Claude("/w").talk("Café 迁").save(), cwd=sca.home, env=latin)
    assert terminal.finish() == 0 and b"Caf\xe9 \\u8fc1" in terminal.received
    terminal = Terminal("review", "abcdef", cwd=sca.home, env=latin)
    assert terminal.finish() == 2 and "-> Give 6" in terminal.text


@pytest.mark.parametrize("line", ["status >&-", "status --text >&- 2>&- <&-", "--help >&-"])
def test_a_closed_stream_is_no_error(line):
    assert in_shell(line) == (0, "")


@pytest.mark.parametrize("arguments", [("status",), ("status", "--text"), ("--help",)])
def test_a_reader_that_has_left_is_no_error(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*SCA, *arguments], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_is_lost_is_reported_but_does_not_fail_the_hook(sca):
    for line in ("status", "status --text", "--version"):
        status, message = in_shell(f"{line} >/dev/full")
        assert status == 2 and "No space left" in message and "Traceback" not in message
    assert in_shell("status >/dev/full 2>/dev/full") == (2, "")
    assert in_shell("register --hook >/dev/full", hook_event(sca)) == (0, "")
    assert sca("status")["queued"] == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_conversation_and_its_agent_with_a_result(sca, number):
    sca.install_hosts()
    ids = sca.home / "ids"
    sca.script({"child": ids, "sleep": 60})
    with sca.start("run", "Hello") as process:
        wait_until(lambda: ids.exists() and ids.read_text())
        process.send_signal(number)
        result = json.loads(process.communicate(timeout=30)[0])
    assert (process.returncode, result["command"]) == (2, "run")
    assert result["error"]["code"] == "interrupted"
    with pytest.raises(ProcessLookupError):
        os.kill(int(ids.read_text().split()[0]), 0)


def plant_packages(folder, *names):
    for name in names:
        (folder / name).mkdir(parents=True)
        (folder / name / "__init__.py").write_text("raise SystemExit('not sca')")
    return os.environ | {"PYTHONPATH": f"{folder}/:."}


def test_the_users_packages_on_pythonpath_do_not_replace_scas(sca):
    env = plant_packages(sca.project, "deploy", "hosts", "pipeline", "skills", "yaml")

    def run(*argv, stdin=b""):
        return subprocess.check_output(argv, input=stdin, env=env, cwd=sca.project)

    assert json.loads(run(*SCA, "drain", "--if-due"))["due"]
    plant_packages(sca.project, "runner")
    assert run(*job_command(Root(sca.root), None)) == b""
    assert json.loads(run(*SCRIPT, "register", "--hook", stdin=hook_event(sca)))["created"]
    assert json.loads(run(*SCRIPT, "schedule", "show", "--backend", "cron"))["files"]

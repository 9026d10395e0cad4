"""The commands that run all day load nothing that they do not use. `make bench` times them."""

import json
import os
import subprocess
import sys

import pytest

from hosts.registry import DEFAULT_HOSTS, HOSTS
from tests.support.transcripts import Claude, Codex

LIST_MODULES = (
    "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
    "from sca_main import main; main()"
)
FOR_LONG_WORK = {
    "multiprocessing",
    "pipeline.analysis.packet",
    "pipeline.base.secrets",
    "pipeline.decisions",
    "pipeline.publishing",
    "pydantic_settings",
    "rich",
    "runner.drain.loop",
    "sqlite3",
    "structlog",
    *(f"hosts.{name}" for name in HOSTS if name not in DEFAULT_HOSTS),
}
FOR_RECORDS = {"filelock", "pipeline.storage.records", "yaml", "hosts.claude", "hosts.codex"}


def run(*arguments, stdin="", env=None):
    """What a new process prints, and the modules that it has loaded by its end."""
    argv = [sys.executable, "-P", "-c", LIST_MODULES, *arguments]
    done = subprocess.run(
        argv, input=stdin, env=os.environ | (env or {}), capture_output=True, text=True, check=True
    )
    modules = set(done.stderr.split())
    assert "runner.cli" in modules
    return done.stdout, modules


def test_the_version_needs_only_the_command_line_library():
    printed, modules = run("--version")
    assert printed.startswith("sca 0.")
    assert modules & {*FOR_LONG_WORK, *FOR_RECORDS, "importlib.metadata", "pydantic"} == set()


@pytest.mark.parametrize("flags", [(), ("--quiet", "--cron", "0 3 1 1 *")])
def test_a_tick_that_is_not_due_loads_no_host_and_no_record(sca, flags):
    sca.configure("limit = 5\n[claude]\nmodel = 'haiku'")
    sca.drain()
    printed, modules = run("drain", "--if-due", *flags, env={"SCA_DATA_ROOT": str(sca.root)})
    assert printed == "" if flags else json.loads(printed)["due"] is False
    assert modules & (FOR_LONG_WORK | FOR_RECORDS) == set()


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_the_session_end_hook_loads_no_analysis(sca, kind):
    event = {"transcript_path": str(kind(sca.project).talk("Hi").save())}
    printed, modules = run("register", "--hook", stdin=json.dumps(event))
    assert json.loads(printed)["created"]
    assert modules & {*FOR_LONG_WORK, "apscheduler", "asyncio"} == set()

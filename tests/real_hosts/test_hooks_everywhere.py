"""One rule with one guard, on the real CLI of each host other than Claude Code and Codex."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from hosts.registry import HOSTS
from tests.real_hosts.setups import all_setups
from tests.support.forked import REPO
from tests.support.guards import add_rule, guarded_rule, repository
from tests.support.harness import snapshot, wait_until
from tests.support.model_apis import ToolCall

pytestmark = pytest.mark.real_hosts
SETUPS = all_setups()
RULE = "Make files with the generator."


class RealHost:
    """A host with sca's hooks, whose model is a script."""

    def __init__(self, sca, server, name):
        self._sca, self._server, self.is_second = sca, server, name == "opencode 2"
        self.name = name.split()[0]
        setup = SETUPS[self.name]
        self.command, self.write = setup.command, setup.write
        self.argv = [*setup.AS_THE_USER, *["--yolo"] * (name == "gemini")]
        if self.is_second:
            self.argv += ["--standalone"]
            self.command = lambda text: ToolCall("shell", {"command": text})
            self.write = lambda path: ToolCall("write", {"path": str(path), "content": "new\n"})

    @contextmanager
    def _lasting_argv(self):
        """`opencode run` exits before a turn is continued, so here a server holds the session."""
        if self.name != "opencode" or self.is_second:
            yield self.argv
            return
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        argv = ["opencode", "serve", "--port", str(port)]
        with subprocess.Popen(argv, cwd=self._sca.project, stdout=subprocess.PIPE) as held:
            try:
                next(line for line in held.stdout if b"listening" in line)
                yield [*self.argv, "--attach", f"http://127.0.0.1:{port}"]
            finally:
                held.terminate()

    def converse(self, *calls, continued=0):
        remaining, requests = iter(calls), []

        def answer(request):
            if not request.get("tools"):
                return "A title"
            requests.append(json.dumps(request))
            return next(remaining, "Done.")

        self._server.answer = answer
        env = os.environ | {"PWD": str(self._sca.project)}
        options = {"cwd": self._sca.project, "env": env, "capture_output": True, "timeout": 180}
        with self._lasting_argv() if continued else nullcontext(self.argv) as argv:
            done = subprocess.run(argv, input=b"Get going.", check=False, **options)
            assert done.returncode == 0, done.stderr.decode()
            wait_until(lambda: len(requests) >= len(calls) + 1 + continued, 15)
        assert len(requests) == len(calls) + 1 + continued
        return requests

    def said_by_the_user(self):
        files = {locator.partition("#")[0] for locator in HOSTS[self.name].transcripts()}
        sessions = self._sca("inspect", *files)["sessions"]
        return [each["text"] for session in sessions for each in session["messages"]]


@pytest.fixture(params=[*SETUPS, "opencode 2"])
def host(request, sca, home, server, monkeypatch):
    real = RealHost(sca, server, request.param)
    (home / "tmp").mkdir()
    for name, value in SETUPS[real.name].set_up(server.url, home).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    if real.is_second:
        monkeypatch.setenv("PATH", f"{REPO}/.hosts/second/node_modules/.bin:{os.environ['PATH']}")
    sca.configure(f'hosts = ["{real.name}"]')
    repository(sca.project)
    return real


def made(sca):
    return sorted(path.name for path in sca.project.glob("[!.]*"))


def test_every_ability_in_the_table_works_and_none_of_it_is_the_users_words(sca, host):
    before = snapshot(sca.home)
    sca("hooks", "install", "--yes")
    sca("hooks", "uninstall", "--yes")
    assert snapshot(sca.home) == before
    sca("hooks", "install", "--yes")
    assert sca("hooks", "status", cwd=sca.project)["hooks"][0]["working"]
    guarded_rule(sca, {"runs": ["touch"], "edits": ["*.sql"], "action": "deny"}, RULE)
    guarded_rule(sca, {"asked": "going"}, "Rule at the prompt")
    guarded_rule(sca, {"edits": ["*.py"], "action": "remind"}, "Rule at the edit")
    guarded_rule(sca, {"finish": True, "unless_ran": ["stat"]}, "Rule at the end")
    sca("apply", "--yes", "--file", sca.home / "unread.md", cwd=sca.project)
    add_rule(sca, "My database is on port 5433.", "--scope", "local")

    edits = (host.write(sca.project / name) for name in ("a.sql", "a.py", "b.py"))
    requests = host.converse(host.command("ls && touch made"), *edits, continued=1)
    assert made(sca) == ["a.py", "b.py"]
    assert (
        "port 5433" in requests[0]
        and "reminder] The user has this rule: Rule at the p" in requests[0]
    )
    refusals = [each.count(f"] The user has this rule: {RULE}") for each in requests]
    assert 0 == refusals[0] < refusals[1] < refusals[2]
    reminders = [
        each.count("reminder] The user has this rule: Rule at the edit") for each in requests
    ]
    assert reminders == [0, 0, 0, 1, 1, 1]
    assert ["rule: Rule at the end" in each for each in requests] == [False] * 5 + [True]
    assert host.said_by_the_user() == ["Get going."]
    together = sca("guard", "test", cwd=sca.project)
    assert (together["interruptions"], together["reminders"]) == (3, 2)


def test_with_the_program_deleted_the_call_still_runs(sca, host):
    guarded_rule(sca, {"runs": ["touch"], "action": "deny"}, RULE)
    [changed] = sca("hooks", "install", "--yes")["files"]
    path = Path(changed["path"])
    path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    host.converse(host.command("touch made"))
    assert made(sca) == ["made"]

"""A new host is one class and one registry line, however it keeps its sessions."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from hosts.base.errors import ScaError
from hosts.reading.lines import read_lines
from tests.support.forked import REPO
from tests.support.harness import AGENT
from tests.support.transcripts import Claude, Codex, corrected
from tests.support.vault import save_chats

TURNS = ["Add a total.", "Added.", "No. RULE: Keep money in cents", "Changed."]
DRAIN = ("drain", "--agent-command", AGENT)


def run(*arguments, exit=0, **env):
    argv = [sys.executable, "-m", "tests.support.other_hosts", *map(str, arguments)]
    done = subprocess.run(argv, cwd=REPO, env=os.environ | env, capture_output=True, check=False)
    assert done.stdout, done.stderr.decode()
    assert exit in (None, done.returncode), done.stdout.decode()
    return json.loads(done.stdout)


def codes(setbacks):
    return sorted({each["code"] for each in setbacks})


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def half_written(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:5000])
    yield
    path.write_bytes(whole)


def test_a_host_is_read_only_once_it_is_turned_on(sca, home):
    save_chats(home, {"ses_a": TURNS}, sca.project)
    assert run(*DRAIN)["registered"] == 0
    assert any("--host vault" in each for each in run(*DRAIN, "--dry-run")["warnings"])
    assert "vault unread history" in {each["name"] for each in run("doctor", exit=None)["checks"]}
    assert run(*DRAIN, "--host", "vault", "--limit", 0)["registered"] == 1
    report = run(*DRAIN)
    assert (report["model_calls"], "vault is turned off" in report["warnings"][0]) == (0, True)
    sca.configure('hosts = ["vault"]')
    corrected(Claude, sca.project).save()
    report = run(*DRAIN)
    assert (report["registered"], report["new_candidates"]) == (0, 1)
    assert "vault unread history" not in {c["name"] for c in run("doctor", exit=None)["checks"]}


def test_an_unknown_host_in_the_setting_is_refused(sca):
    sca.configure('hosts = ["claude", "clod"]')
    assert "clod" in sca.error("drain")["message"]


def test_each_session_of_a_database_has_its_own_stamp(sca, home):
    sca.configure('hosts = ["vault"]')
    save_chats(home, {"ses_a": TURNS, "ses_b": ["Go", "Done.", "Thanks", "Welcome."]}, sca.project)
    assert run(*DRAIN)["completed"] == 2
    rewritten = [*TURNS[:2], "No. RULE: Round half to even", "Changed."]
    save_chats(home, {"ses_a": rewritten}, sca.project, age=2000)
    report = run(*DRAIN)
    assert (report["completed"], report["new_candidates"]) == (1, 1)
    assert run(*DRAIN)["completed"] == 0


def test_a_database_can_be_inspected_and_one_of_its_sessions_registered(sca, home):
    path = save_chats(home, {"ses_a": TURNS, "ses_b": TURNS[:1]}, sca.project)
    first, second = run("inspect", path)["sessions"]
    assert (first["session_id"], len(first["messages"]), len(second["messages"])) == ("ses_a", 2, 1)
    assert run("inspect", first["path"])["sessions"] == [first]
    assert run("register", "--transcript", path, exit=2)["error"]["code"] == "location_conflict"
    run("register", "--transcript", path, "--session", "ses_a")
    assert run(*DRAIN)["new_candidates"] == 1


def test_the_sessions_of_a_host_with_no_cli_go_to_no_other_unasked(sca, home):
    sca.configure('hosts = ["claude", "vault"]')
    sca.install_hosts()
    save_chats(home, {"ses_a": TURNS}, sca.project)
    report = run("drain", exit=None)
    assert (codes(report["skipped"]), sca.calls()) == (["route_unavailable"], [])
    assert run("drain", "--agent", "claude")["new_candidates"] == 1


@pytest.mark.parametrize("fault", [locked, half_written])
def test_a_passing_fault_costs_no_attempt_and_stops_no_other_host(sca, home, fault):
    sca.configure('hosts = ["vault", "codex"]')
    path = save_chats(home, {"ses_a": TURNS}, sca.project)
    record_id = run("register", "--transcript", path)["record_id"]
    corrected(Codex, sca.project, "Write dates in ISO form").save()
    with fault(path):
        report = run(*DRAIN)
    assert (report["new_candidates"], codes(report["skipped"])) == (1, ["transcript_busy"])
    assert sca.header(record_id)["attempts"] == 0
    assert run(*DRAIN)["new_candidates"] == 1


def test_a_database_in_a_newer_layout_is_named(sca, home):
    with closing(sqlite3.connect(save_chats(home, {}, sca.project))) as database:
        database.execute("ALTER TABLE chat RENAME TO thread")
    assert codes(run(*DRAIN, "--host", "vault")["skipped"]) == ["transcript_unsupported"]


@pytest.mark.parametrize(
    ("mode", "data", "is_busy"),
    [("ab", b"new\n", False), ("wb", b"new\n", True), ("wb", b"new\n" * 300_000, True)],
    ids=["appended", "cut", "rewritten"],
)
def test_a_file_may_grow_while_it_is_read_but_not_change(home, mode, data, is_busy):
    path = home / "x.jsonl"
    path.write_bytes(b"old\n" * 200_000)
    lines = read_lines(path)
    next(lines)
    with path.open(mode) as file:
        file.write(data)
    if is_busy:
        with pytest.raises(ScaError, match="rewritten while it was read"):
            list(lines)
    else:
        assert {line for _, line in lines} == {b"old\n"}


def test_cowork_sessions_are_named_until_their_homes_are_listed(sca, home):
    app = home / ".config/Claude/local-agent-mode-sessions"
    session = corrected(Claude, sca.project)
    session.save(app / f"a/b/local_c/.claude/projects/shop/{session.id}.jsonl")
    [warning] = sca.drain("--dry-run")["warnings"]
    pattern = warning.split('"')[1]
    sca.configure(f'[claude]\nhomes = ["{pattern}"]')
    assert "Cowork" not in sca.raw("doctor")[1]
    assert sca.drain()["new_candidates"] == 1


def test_a_copy_in_another_home_adds_nothing_to_a_session(sca, home):
    sca.configure('[claude]\nhomes = ["~/work"]')
    session = corrected(Claude, sca.project)
    path = session.talk("A long remark. " * 50).save()
    del session.rows[-2:]
    session.talk("Said at work").save(home / "work/projects/shop" / path.name)
    assert sca.drain()["new_candidates"] == 1
    assert "Said at work" not in json.dumps(sca.calls())

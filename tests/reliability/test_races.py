"""Other processes and the host act while a drain is in the middle of a call."""

import json
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import zstandard

from tests.support.agent import answer
from tests.support.harness import targets, wait_until
from tests.support.transcripts import Claude, Codex, corrected


@pytest.fixture
def paused(sca, home):
    """Starts a drain and waits until it is in a call. The function that it returns lets it end."""

    def start(*arguments, calls=1):
        sca.script({"wait_for": home / "go"})
        before = len(sca.calls())
        process = sca.start("drain", "--agent-command", sca.agent, "--no-recap", *arguments)
        wait_until(lambda: len(sca.calls()) >= before + calls)

        def finish():
            (home / "go").touch()
            return json.loads(process.communicate()[0])

        finish.process = process
        return finish

    return start


def is_running(pid):
    """A zombie has ended, whether or not anything is there to collect it."""
    if sys.platform == "linux":
        with suppress(OSError):
            return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
        return False
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", pid], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def test_a_second_drain_is_busy_and_a_manual_prepare_must_wait(sca, paused):
    record_id = sca.register(corrected(Claude, sca.project))
    finish = paused()
    assert sca.drain()["busy"] is True
    assert sca.error("prepare", record_id)["code"] == "lease_active"
    assert (finish()["completed"], len(sca.calls())) == (1, 1)


def test_drains_a_manual_prepare_and_a_reviewer_share_one_root(sca):
    reviewed = sca.analysed(corrected(Claude, sca.project, "Reviewed"))
    manual = sca.register(corrected(Claude, sca.project, "Manual"))
    for number in range(6):
        corrected(Codex, f"/project-{number % 3}", f"Rule {number}").save()
    drains = [sca.start("drain", "--agent-command", sca.agent) for _ in range(3)]
    preparing = sca.start("prepare", manual)
    for action in ("approve", "revoke", "reject"):
        sca.review(reviewed, action)
    assert all(json.loads(each.communicate()[0])["ok"] for each in drains)
    prepared = json.loads(preparing.communicate()[0])
    if prepared["ok"]:
        packet = json.loads(Path(prepared["packet_path"]).read_bytes())
        sca.ingest(manual, prepared["run_id"], answer(packet))
    assert [each["candidates"] for each in sca("status", "--records")["records"]] == [1] * 8
    sent = sum(len(call["packet"]["user_coverage"]) for call in sca.calls())
    assert sent == 2 * (8 - prepared["ok"])
    sca("validate", "--all")


def test_projects_run_side_by_side_and_one_projects_records_in_turn(sca, paused):
    for folder in ("/a", "/a", "/a", "/b"):
        corrected(Claude, folder).save()
    finish = paused("--jobs", 4, calls=2)
    assert sca("status")["queue"]["running"] == 2
    result = finish()
    assert (result["new_candidates"], result["repeats"]) == (2, 2)


def test_an_answer_that_comes_after_a_takeover_commits_nothing(sca, paused):
    record_id = sca.register(corrected(Claude, sca.project))
    finish = paused()
    path, expiry = sca.file(record_id), sca.header(record_id)["lease"]["expires_at"]
    path.write_text(path.read_text().replace(expiry, "2020-01-01T00:00:00Z"))
    run_id, packet = sca.prepare(record_id)
    result = finish()
    assert (result["skipped"][0]["code"], result["failed"], result["model_calls"]) == (
        "lease_expired",
        [],
        1,
    )
    assert sca.ingest(record_id, run_id, answer(packet))["new_candidate_ids"] == ["learning-001"]


def test_a_killed_drains_lease_is_taken_over_at_once(sca, home, paused):
    record_id = sca.register(corrected(Claude, sca.project))
    process = paused().process
    process.kill()
    process.communicate()
    (home / "go").touch()
    assert (sca.drain()["completed"], sca.header(record_id)["attempts"]) == (1, 0)


def grow(session):
    session.talk("Later").save()


def move(session):
    folder = session.path.parents[4] / "archived_sessions"
    folder.mkdir(exist_ok=True)
    return session.path.rename(folder / session.path.name)


def compress(session):
    session.path.with_suffix(".jsonl.zst").write_bytes(
        zstandard.compress(session.path.read_bytes())
    )
    session.path.unlink()


def vanish(session):
    session.path.unlink()


@pytest.mark.parametrize("change", [grow, move, compress, vanish])
def test_a_transcript_changes_in_mid_call_and_while_it_is_queued(sca, paused, change):
    called, queued = corrected(Codex, sca.project, "First"), corrected(Codex, sca.project, "Second")
    called.save(age=9000)
    queued.save()
    finish = paused()
    change(called)
    change(queued)
    result = finish()
    lost = ["transcript_missing"] * (change is vanish)
    assert ([each["code"] for each in result["failed"]], result["new_candidates"]) == (
        lost,
        2 - len(lost),
    )
    sca.drain()
    assert [targets(packet) for packet in sca.packets()[2:]] == [["Later"]] * (change is grow)
    sca("validate", "--all")


@pytest.mark.parametrize("ending", ["timeout", "SIGTERM", "SIGINT", "flood", "answer"])
def test_however_a_call_ends_no_process_is_left(sca, home, ending):
    record_id = sca.register(corrected(Claude, sca.project))
    step = {"flood": {"flood": True}, "answer": {}}.get(ending, {"sleep": 120})
    pids = home / "pids"
    sca.script(step | {"child": pids}, {})
    timeout = "4s" if ending == "timeout" else "5m"
    with sca.start("drain", "--agent-command", sca.agent, "--timeout", timeout) as process:
        wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
        if ending.startswith("SIG"):
            process.send_signal(getattr(signal, ending))
        process.communicate()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())), seconds=20)
    header = sca.header(record_id)
    expected = {"timeout": (1, 1), "flood": (1, 1), "answer": (0, 0)}.get(ending, (2, 0))
    assert ((process.returncode, header["attempts"]), header["lease"]) == (expected, None)


def test_sleep_counts_toward_no_timeout_and_costs_no_attempt(sca, home):
    record_id = sca.register(corrected(Claude, sca.project))
    nap = "import os, sys, time; pid = int(open(sys.argv[1]).read()); "
    nap += f"os.kill(pid, {signal.SIGSTOP:d}); time.sleep(6); os.kill(pid, {signal.SIGCONT:d})"
    sca.script({"run": [sys.executable, "-c", nap, home / "pid"], "sleep": 0.3, "exit": 1})
    with sca.start("drain", "--agent-command", sca.agent, "--timeout", "5s") as process:
        (home / "pid").write_text(str(process.pid))
        result = json.loads(process.communicate()[0])
    assert "slept" in result["error"]["message"] and sca.header(record_id)["attempts"] == 0

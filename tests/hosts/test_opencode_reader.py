"""What sca makes of OpenCode's database, exports and old files, whole and damaged."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import transcripts
from tests.support.harness import targets
from tests.support.opencode import RECORDED, agent, corrected, save_sessions, tool, user

REFUSED = "The user rejected permission to use this specific tool call"
OLD_FILES = RECORDED.parents[1] / "1.1.65"


@pytest.fixture(autouse=True)
def turned_on(sca):
    sca.configure('hosts = ["opencode", "codex"]')


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF;{script}")


def export(workspace, messages):
    rows = [{"info": info, "parts": parts} for info, parts in messages]
    whole = {"info": {"id": "ses_a", "directory": str(workspace)}, "messages": rows}
    return json.dumps(whole, indent=2).encode()


def typed(session):
    return [message["text"] for message in session["messages"]]


def notices(sca):
    checks = json.loads(sca.raw("doctor")[1])["checks"]
    return [each["detail"] for each in checks if each["name"] == "opencode unread history"]


def test_a_drain_sends_each_recorded_message_once_and_leaves_the_database_alone(sca, home):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    execute(path, f"{RECORDED.read_text()}; UPDATE session SET time_updated = 1e12")
    before = path.read_bytes()

    assert sca.drain("--since", "99999d")["registered"] == 3

    sent = [text for packet in sca.packets() for text in targets(packet)]
    listed = json.loads((RECORDED.parents[1] / "expected.json").read_bytes())["files"]
    in_database = (e for e in listed if e["file"].endswith(".sql") and e["kind"] != "headless")
    assert sorted(sent) == sorted(text for each in in_database for text in each["human_messages"])
    assert path.read_bytes() == before


def test_a_reason_given_to_another_providers_subagent_stays_out(sca):
    refusal = tool("bash", {"command": "rm x"}, error=f"{REFUSED} with the following feedback: No")
    save_sessions({"ses_b": [user("Clean"), agent(refusal, model="other/m")]}, "/", parent="ses_a")
    task = tool("task", {"description": "Clean"}, metadata={"sessionId": "ses_b"})
    save_sessions({"ses_a": [user("Go"), agent(task), user("Thanks")]}, sca.project)
    sca.drain()
    assert targets(sca.packets()[0]) == ["Go", "Thanks"]


def test_only_the_humans_words_are_messages(sca, home):
    options = [{"question": "Which?", "options": [{"label": "Red"}]}]
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** Delete File: /b.py\n*** End Patch"
    messages = [
        user("Fix it", {"type": "text", "text": "A plugin's note", "ignored": True}),
        user({"type": "compaction", "auto": True, "overflow": True}),
        agent("A summary", summary=True),
        user("Fix it", "[Attached image/png: a.png]"),
        agent(
            tool("question", {"questions": options}, metadata={"answers": [["Red", "Blue"]]}),
            tool("bash", {"command": "rm x"}, error="The user has specified a rule which prevents"),
            tool("apply_patch", {"patchText": patch}),
            tool("some_server", {"command": ["any", "shape"]}, metadata={"exit": "no"}),
            {"type": "new-kind", "text": {"any": "shape"}},
            {"type": "text", "text": 5},
        ),
        user("Fix it"),
    ]
    (home / "#1.json").write_bytes(export("/shop", messages))
    found = sca("inspect", home / "#1.json", save_sessions({"ses_a": messages}, "/shop"))
    assert len(found["sessions"]) == 2
    for session in found["sessions"]:
        assert (typed(session), session["unreadable_lines"]) == (["Fix it", "Blue", "Fix it"], 1)
        assert [edit["path"] for edit in session["edits"]] == ["/shop/a.py", "/b.py"]


def test_rows_that_are_only_in_the_write_ahead_log_are_read(sca):
    path = save_sessions({"ses_a": corrected()}, sca.project, age=7200)
    with closing(sqlite3.connect(path, isolation_level=None)) as opencode:
        opencode.execute("SELECT * FROM session").fetchall()
        assert sca.drain()["new_candidates"] == 1
        save_sessions({"ses_a": [user("No. RULE: Round down"), agent("Yes.")]}, sca.project)
        opencode.execute("BEGIN IMMEDIATE")
        opencode.execute("DELETE FROM part")
        sca.drain()
    assert targets(sca.packets()[-1]) == ["No. RULE: Round down"]


@pytest.mark.parametrize("fault", ["locked", "half-written", "export cut short"])
def test_a_passing_fault_costs_no_attempt_and_stops_no_other_host(sca, home, fault):
    path = home / "out.json"
    path.write_bytes(export(sca.project, corrected()))
    if "export" not in fault:
        path = save_sessions({"ses_a": corrected()}, sca.project)
    record_id, whole = sca("register", "--transcript", path)["record_id"], path.read_bytes()
    transcripts.corrected(transcripts.Codex, sca.project, "Write dates in ISO form").save()
    with closing(sqlite3.connect(path)) as holder:
        if fault == "locked":
            holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        else:
            path.write_bytes(whole[: len(whole) // 2])
        report = sca.drain()
    assert {each["code"] for each in report["skipped"]} == {"transcript_busy"}
    assert (report["new_candidates"], sca.header(record_id)["attempts"]) == (1, 0)
    path.write_bytes(whole)
    assert sca.drain()["new_candidates"] == 1


def test_a_plugins_prompt_is_not_the_users_but_a_review_comment_is(sca, home):
    comment = {"opencodeComment": {"path": "a.py", "comment": "Use cents"}}
    review = {"type": "text", "text": "The user commented", "synthetic": True, "metadata": comment}
    messages = [user("Go on\n<!-- OMO_INTERNAL_INITIATOR -->"), user(review)]
    rows = [{"parts": parts, "info": info} for info, parts in messages]
    whole = {"messages": rows, "info": {"id": "ses_a", "directory": str(sca.project)}}
    (home / "export.json").write_text(json.dumps(whole, indent=2))
    [read] = sca("inspect", home / "export.json")["sessions"]
    assert [each["text"] for each in read["messages"]] == ["Use cents"]


def test_a_session_that_opencode_2_went_on_with_is_read_from_there_and_paid_for_once(sca):
    path = save_sessions({"ses_a": corrected(), "ses_b": corrected("Other")}, sca.project)
    sca.drain()
    refused = {"type": "permission.rejected", "message": "Not that file"}
    state = {"status": "error", "input": {"path": "a.py", "newString": "1"}, "error": refused}
    call = json.dumps({"content": [{"type": "tool", "name": "edit", "state": state}]})
    execute(
        path,
        f"""CREATE TABLE session_v2 AS SELECT * FROM session;
        UPDATE session_v2 SET time_updated = time_updated + 9 WHERE id = 'ses_a';
        INSERT INTO session_message SELECT m.id, m.session_id, m.data ->> 'role', m.time_created,
        0, 0, json_set(m.data, '$.text', p.data ->> 'text')
        FROM message m JOIN part p ON p.message_id = m.id WHERE m.session_id = 'ses_a';
        INSERT INTO session_message VALUES ('new', 'ses_a', 'assistant', 9e12, 0, 0, '{call}')""",
    )
    assert sca.drain()["model_calls"] == 1
    assert targets(sca.packets()[-1]) == ["Not that file"]


def test_the_old_files_are_named_until_the_database_has_their_sessions(sca, home):
    shutil.copytree(OLD_FILES, home / ".local/share/opencode")
    [file] = home.glob(".local/share/opencode/storage/session/*/*.json")
    assert "old file layout" in notices(sca)[0]
    sca("register", "--transcript", file)
    assert (sca.drain()["completed"], len(targets(sca.packets()[0]))) == (1, 5)
    save_sessions({file.stem: []}, sca.project)
    assert notices(sca) == []

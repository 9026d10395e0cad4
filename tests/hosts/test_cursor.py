"""Cursor's sessions, whose rows name no session, workspace or result."""

import json
import uuid
from pathlib import Path

import pytest

from hosts.transcripts import read_head, read_transcript
from tests.support.transcripts import Claude, Session, corrected, patch

STAMP = "<timestamp>Monday, Aug 24, 2026, 3:01 PM (UTC+5:30)</timestamp>\n"


class Cursor(Session):
    def usual_path(self):
        project = self.workspace.lstrip("/").replace("/", "-")
        folder = Path.home() / ".cursor" / "projects" / project / "agent-transcripts"
        return folder / self.id / f"{self.id}.jsonl"

    def row(self, role, block):
        self.rows.append({"role": role, "message": {"content": [block]}})
        return self

    def user(self, text, before=""):
        whole = f"{before}<user_query>\n{text}\n</user_query>"
        return self.row("user", {"type": "text", "text": whole})

    def agent(self, text):
        return self.row("assistant", {"type": "text", "text": f"{text}\n\n[REDACTED]"})

    def call(self, name, given):
        return self.row("assistant", {"type": "tool_use", "name": name, "input": given})

    def edit(self, name):
        given = {"path": f"{self.workspace}/{name}", "old_string": "old", "new_string": "new"}
        return self.call("StrReplace", given)


def test_messages_calls_edits_and_interrupts_are_read(sca):
    session = Cursor(sca.project).user("Add a discount.", f"<attached_files>x</…>\n{STAMP}")
    session.agent("Adding.").edit("cart.py").call("ApplyPatch", patch("tax.py"))
    session.call("Write", {"path": "new.py", "contents": "x = 1"}).call("Shell", {"command": "ls"})
    session.rows.append({"type": "turn_ended", "status": "error", "error": "User aborted request"})
    session.row("user", {"type": "text", "text": "<git_status>clean</git_status>"})
    session.user("Briefly inform the user about the task result.").user("Use <b>cents</b>.")
    path = session.save()
    events = read_transcript(path, read_head(path)).events
    assert [(each.kind, each.path or each.text) for each in events] == [
        ("user_text", "Add a discount."),
        ("assistant_text", "Adding."),
        *(("file_edit", f"{sca.project}/{name}.py") for name in ("cart", "tax", "new")),
        ("tool_call", "run: ls"),
        ("interrupt", "The user interrupted the agent."),
        ("user_text", "Use <b>cents</b>."),
    ]
    assert events[0].at == "2026-08-24T15:01:00+05:30" and events[5].stopped
    assert {each.succeeded for each in events} == {None}


@pytest.mark.parametrize(
    ("on_disk", "edits", "is_found"),
    [
        (["my-shop"], False, True),
        (["my-shop", "my/shop"], False, False),
        (["my-shop", "my-shop/文档"], False, False),
        (["my-shop", "my/shop"], True, True),
        ([], True, True),
        ([], False, False),
    ],
)
def test_the_workspace_is_the_one_folder_that_fits_its_name(home, on_disk, edits, is_found):
    for name in on_disk:
        (home / name).mkdir(parents=True)
    session = Cursor(home / "my-shop").talk("One")
    head = read_head((session.edit("a.py") if edits else session).save())
    assert (head.workspace, head.workspace_unknown) == (session.workspace * is_found, not is_found)


def test_a_trusted_workspace_is_named_by_its_marker_file(home):
    path = Cursor("/gone/my-shop").talk("One").save()
    (path.parents[2] / ".workspace-trusted").write_text('{"workspacePath": "/gone/my/shop"}')
    assert read_head(path).workspace == "/gone/my/shop"


def test_a_session_waits_until_an_agent_is_named_and_a_copy_counts_once(sca):
    sca.install_hosts()
    sca.configure('hosts = ["claude", "cursor"]')
    session = Cursor(sca.project).talk("Add a discount.")
    path = session.user("No, not like that. RULE: Keep money in cents", STAMP).agent("Ok.").save()
    session.save(path.parent / "subagents" / f"{uuid.uuid4()}.jsonl")
    result = sca("drain")
    [waiting] = result["skipped"]
    assert (result["registered"], waiting["code"], sca.calls()) == (1, "route_unavailable", [])
    assert "`agent`" in waiting["next_step"] and sca.header(waiting["record_id"])["attempts"] == 0

    sca.configure('hosts = ["claude", "cursor"]\n[cursor]\nagent = "claude"')
    session.save(path.parent.parent / f"{uuid.uuid4()}.jsonl")
    corrected(Claude, sca.project).save()
    assert sca("drain", "--no-recap")["completed"] == 3
    assert [each["sessions"] for each in sca("inbox", "--all")["lessons"]] == [2]


def test_doctor_names_the_history_that_is_not_read(sca):
    path = Cursor(sca.project).talk("One").save()
    (path.parent.parent / "older.txt").write_text("user:\nHello")
    details = " ".join(each["detail"] for each in json.loads(sca.raw("doctor")[1])["checks"])
    assert "--host cursor" in details and "older .txt transcripts" in details


def test_the_live_session_is_found_by_its_marker(sca):
    marker = f"sca-probe-{uuid.uuid4()}"
    live = Cursor(sca.project).user("Go").call("Shell", {"command": f"sca discover {marker}"})
    live.save(age=0)
    Cursor(sca.project).user(marker).save(age=0)
    found = sca("discover", "--marker", marker, "--workspace", sca.project)
    assert (found["host"], found["session_id"]) == ("cursor", live.id)


@pytest.mark.parametrize(
    "text",
    [
        "Implement the plan as specified, it is attached for your reference.",
        "Add a total\n\nImplement the plan as specified, it is attached for your reference.",
        "Execute the selected diff-tab commit action.",
    ],
)
def test_a_buttons_prompt_is_not_the_users(sca, text):
    path = Cursor(sca.project).talk("Plan it", text).save()
    assert [m["text"] for m in sca("inspect", path)["sessions"][0]["messages"]] == ["Plan it"]

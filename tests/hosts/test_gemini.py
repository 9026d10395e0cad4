"""Gemini CLI's sessions: who is speaking, where they were held, and where they may be sent."""

import json
import os
import shutil
import uuid

import pytest

from hosts.transcripts import read_head, read_transcript
from tests.support.forked import REPO
from tests.support.gemini import Gemini
from tests.support.harness import targets
from tests.support.transcripts import Claude, corrected

RECORDED = REPO / "tests" / "data" / "recorded-more" / "gemini"
RESULT = {"functionResponse": {"name": "read_many_files", "response": {"output": "Done."}}}


@pytest.fixture(autouse=True)
def turned_on(sca):
    sca.configure('hosts = ["claude", "gemini"]')


def events_of(session, *kinds):
    path = session.save()
    return [each for each in read_transcript(path, read_head(path)).events if each.kind in kinds]


def said(session):
    return [(each.text, each.note) for each in events_of(session, "user_text")]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def test_only_the_humans_words_are_messages(sca):
    session = Gemini(sca.project).user("<session_context>\nToday…\n</session_context>")
    session.user("Use tabs.", "<hook_context>On main.</hook_context>")
    session.user("See @a.py", "\n--- Content from referenced files ---", "secret = 1")
    session.user(RESULT, "--- a.py ---\nsecret = 1")
    session.user("User steering update:\n<user_input>\nNot that file\n</user_input>\nRe…", RESULT)
    session.user("Please continue.").user("System: Potential loop detected.")
    session.user("Here is the user's editor context as a JSON object. {}")
    session.user("<state_snapshot>The user said: use tabs</state_snapshot>")
    session.user("A long template", displayContent=[{"text": "/review only the tests"}])
    session.user("A long template", displayContent=[{"text": "/init"}])
    session.user("/tmp is the wrong place", {"inlineData": {"data": "AAAA"}})
    assert said(session) == [
        ("Use tabs.", None),
        ("See @a.py", None),
        ("Not that file", None),
        ("only the tests", "arguments of the command /review"),
        ("/tmp is the wrong place", "image attached"),
    ]


def test_a_typed_answer_and_a_plans_refusal_are_messages_but_a_picked_option_is_not(sca):
    options = [{"label": "Red"}, {"label": "Blue"}]
    questions = [
        {"question": "One?", "type": "choice", "options": options},
        {"question": "Many?", "type": "choice", "options": options, "multiSelect": True},
        {"question": "Sure?", "type": "yesno"},
    ]
    answers = {"0": "Red", "1": "Red, Blue, never green", "2": "Yes"}
    session = Gemini(sca.project).user("Plan it.")
    session.call("ask_user", {"questions": questions}, json.dumps({"answers": answers}))
    rejected = "Plan rejected. User feedback: No new tables.\n\nThe plan is stored at: /p\nRevise."
    session.call("exit_plan_mode", {}, rejected)
    assert said(session)[1:] == [
        ("never green", "answers the question: Many?"),
        ("No new tables.", "typed while refusing the call"),
    ]
    assert len(events_of(session, "approval")) == 1


def test_a_command_fails_by_its_exit_code(sca):
    session = Gemini(sca.project).user("Test it.")
    for output in ("Output: ok", "Output: ok\nExit Code: 0", "Output: 1 failed\nExit Code: 2"):
        session.call("run_shell_command", {"command": "make test"}, output)
    calls = events_of(session, "tool_call")
    assert [(each.text, each.succeeded) for each in calls] == [
        ("run: make test", outcome) for outcome in (True, True, False)
    ]


def test_a_history_that_is_written_whole_adds_only_what_is_new(sca):
    session = Gemini(sca.project).talk("One", "Two")
    history = [row for row in Gemini(sca.project).talk("Two", "Three").rows if "id" in row]
    session.rows.append({"$set": {"messages": [session.rows[1], *history]}})
    assert [text for text, _ in said(session)] == ["One", "Two", "Three"]


def test_a_resumed_json_session_is_paid_for_once(sca, home):
    shutil.copytree(RECORDED / "0.35.3", home / ".gemini", copy_function=shutil.copyfile)
    assert sca.drain("--idle", "0s")["registered"] == 1
    [resumed] = RECORDED.glob("migrated/tmp/shop/chats/*.jsonl")
    shutil.copyfile(resumed, home / ".gemini/tmp/shop/chats" / resumed.name)
    assert sca.drain("--idle", "0s")["completed"] == 1
    assert targets(sca.packets()[-1]) == ["Try another approach."]
    assert len(sca.calls()) == 2


def test_a_lone_prompt_is_headless_unless_it_was_typed_and_scas_own_always_is(sca):
    def kind(session):
        return read_head(session.save()).kind

    lone = Gemini(sca.project).talk("Summarise it.")
    assert kind(lone) == "headless"
    assert kind(Gemini(sca.project).talk("From an editor", "Again")) == "interactive"
    assert kind(Gemini(sca.project).talk("This message is from sca, call 1.", "b")) == "headless"
    before_clear = {"sessionId": str(uuid.uuid4()), "message": "Summarise it."}
    write(lone.path.parents[1] / "logs.json", [before_clear])
    assert kind(lone) == "interactive"


def test_a_workspace_is_proved_by_its_hash_or_else_is_asked_for(sca, home):
    listed, lost = (Gemini(f"/work/{name}").talk("One", "Two") for name in ("listed", "lost"))
    edited = corrected(Gemini, "/work/my shop")
    lost.call("read_file", {"file_path": "/work/other/a.py"})
    for session in (listed, edited, lost):
        session.save(session.path_in(session.hash))
    write(home / ".gemini/projects.json", {"projects": {"/work/a": "a", "/work/listed": "listed"}})
    assert [read_head(s.path).workspace for s in (listed, edited)] == [
        "/work/listed",
        "/work/my shop",
    ]
    result = sca.drain()
    assert result["registered"] == 2 and "workspace_unknown" in json.dumps(result)
    assert sca.error("register", "--transcript", lost.path)["code"] == "workspace_unknown"
    record_id = sca("register", "--transcript", lost.path, "--workspace", sca.project)["record_id"]
    assert targets(sca.prepare(record_id)[1]) == ["One", "Two"]


def test_a_json_file_that_is_being_written_costs_no_attempt_and_stops_no_other_host(sca, home):
    shutil.copytree(RECORDED / "0.35.3", home / ".gemini", copy_function=shutil.copyfile)
    [path] = home.glob(".gemini/tmp/shop/chats/*")
    whole = path.read_bytes()
    record_id = sca("register", "--transcript", path)["record_id"]
    corrected(Claude, sca.project).save()
    path.write_bytes(whole[:5000])
    assert sca.drain("--idle", "0s")["completed"] == 1
    assert sca.header(record_id)["attempts"] == 0
    os.utime(path, (1e9, 1e9))
    assert "cut short" in sca.error("inspect", path)["message"]
    path.write_bytes(whole)
    assert sca.drain("--idle", "0s")["completed"] == 1


def test_a_torn_row_loses_no_other_and_a_newer_format_is_named(sca):
    torn = Gemini(sca.project).talk("One", "Two").save()
    torn.write_text(torn.read_text() + '{"id": "x", "type": "user", "content": [{"te')
    newer = Gemini(sca.project).row("human", "Hello").agent("Hi.").save()
    first, second = sca("inspect", torn, newer)["sessions"]
    assert (len(first["messages"]), first["unreadable_lines"]) == (2, 1)
    assert second["problem"]["code"] == "transcript_unsupported"


def test_the_live_session_is_found_by_its_marker(sca, home):
    marker = f"sca-probe-{uuid.uuid4()}"
    live = Gemini(sca.project).user("Go").call("run_shell_command", {"command": f"sca {marker}"})
    live.save(age=0)
    Gemini(sca.project).user(marker).save(age=0)
    write(home / ".gemini/projects.json", {"projects": {str(sca.project): "shop"}})
    found = sca("discover", "--marker", marker, "--workspace", sca.project / "api")
    assert (found["host"], found["session_id"]) == ("gemini", live.id)


@pytest.mark.parametrize(
    ("retention", "detail"),
    [("{}", "30 days"), ('{"maxAge": "1w"}', "7 days"), ('{"enabled": false} // mine\n', "kept")],
)
def test_doctor_says_how_long_sessions_are_kept(sca, home, retention, detail):
    write(home / ".gemini/settings.json", f'{{"general": {{"sessionRetention": {retention}}}}}')
    checks = json.loads(sca.raw("doctor")[1])["checks"]
    assert detail in next(each["detail"] for each in checks if each["name"] == "gemini retention")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", "GEMINI_API_KEY=hush"),
        (".gemini/.env", "export GOOGLE_GEMINI_BASE_URL='http://127.0.0.1:7'"),
        (".gemini/settings.json", {"security": {"auth": {"selectedType": "vertex-ai"}}}),
        (".gemini/settings.json", "{not JSON"),
    ],
)
def test_a_project_with_its_own_login_waits(sca, home, name, content):
    sca.program("gemini", f"touch {home}/called")
    write(home / ".gemini/.env", "GEMINI_API_KEY=mine")
    write(sca.project / name, content)
    corrected(Gemini, sca.project).save()
    result = sca("drain")
    [waiting] = result["skipped"]
    assert waiting["code"] == "route_unavailable" and str(sca.project / name) in waiting["reason"]
    assert "hush" not in json.dumps(result) and not (home / "called").exists()


def test_a_session_is_sent_under_its_own_home_with_that_homes_key(sca, home):
    work = home / "work" / ".gemini"
    sca.configure(f'hosts = ["gemini"]\n[gemini]\nhomes = ["{work}"]')
    shown = "$(cat $GEMINI_CLI_HOME/.gemini/oauth_creds.json)$NODE_OPTIONS $GEMINI_API_KEY $*"
    sca.program("gemini", f'echo "{shown}" > {home}/called; exit 41')
    write(work / ".env", "GEMINI_API_KEY=works\nNODE_OPTIONS=--broken")
    write(work / "oauth_creds.json", "login")
    session = corrected(Gemini, sca.project, model="their-model")
    session.save(session.usual_path(work))
    sca.raw("drain", env={"GEMINI_API_KEY": "personal"})
    called = (home / "called").read_text()
    assert called.startswith("login works ") and "--model=their-model" in called


def test_a_projects_env_hides_the_key_in_the_users_own(sca, home):
    write(home / ".gemini/.env", "GEMINI_API_KEY=hush")
    write(sca.project / ".env", "DATABASE_URL=shop")
    corrected(Gemini, sca.project).save()
    assert f"{sca.project}/.env" in sca("drain")["skipped"][0]["reason"]


@pytest.mark.parametrize(
    "name", ["chats/session-old.jsonl", "checkpoints/a.json", "tool-outputs/a"]
)
def test_a_conversation_is_refused_where_the_cli_would_delete_history(sca, home, name):
    sca.program("gemini", f"touch {home}/called")
    old = corrected(Gemini, sca.project).save().parent.parent / name
    write(old, "{}")
    os.utime(old, (0, 0))
    error = sca.error("run", "Hello", "--agent", "gemini", cwd=sca.project)
    assert str(old) in error["message"] and not (home / "called").exists()


def test_copies_hooks_and_attached_context_are_not_the_users(sca):
    session = Gemini(sca.project).user("Saved earlier").row("gemini", "A copied reply")
    session.talk("Hello").user("Run the tests", displayContent=[{"text": "Hello"}]).agent("Done.")
    session.user("See this", "\n--- Content from referenced context ---", "A file").agent("Seen.")
    session.talk("- **Workspace Directories:**\n  - /w")
    [read] = sca("inspect", session.save())["sessions"]
    assert [each["text"] for each in read["messages"]] == ["Hello", "See this"]


def test_a_sandboxed_session_with_its_keys_in_another_order_is_read(sca, home):
    session = corrected(Gemini, sca.project)
    whole = {"messages": [row for row in session.rows if "id" in row], **session.rows[0]}
    path = session.usual_path(home / ".cache/.gemini").with_suffix(".json")
    path.write_text(json.dumps(whole, indent=2))
    assert sca.drain("--idle", "0s")["new_candidates"] == 1

"""Copilot CLI: who is speaking, a file that shrinks, and where each session goes back to."""

import json
import shutil

import pytest

from hosts.transcripts import read_head, read_transcript
from tests.support.copilot import GITHUB, OWN_PROVIDER, Copilot
from tests.support.forked import REPO
from tests.support.harness import targets
from tests.support.transcripts import corrected, patch

RECORDED = REPO / "tests/data/recorded-more/copilot"
REFUSED = "The user rejected this tool call. User feedback: "


@pytest.fixture(autouse=True)
def turned_on(sca):
    sca.configure('hosts = ["copilot"]')


def events_of(session):
    path = session.save()
    return read_transcript(path, read_head(path)).events


def test_only_the_humans_words_are_messages(sca):
    session = Copilot(sca.project).user("Look", attachments=[{"path": "/shot.png"}])
    session.user("Skill text", source="skill-pdf").user("Go on", isAutopilotContinuation=True)
    session.call("ask_user", {"question": "Which?", "choices": ["A"]}, "User selected: A")
    session.call("ask_user", {"question": "Which?"}, "User responded: Neither")
    schema = {"properties": {"db": {"enum": ["pg"]}, "ui": {"oneOf": [{"const": "tui"}]}}}
    form = {"db": "pg", "ui": ["tui", "None at all"], "sure": True}
    session.call(
        "ask_user", {"message": "How?", "requestedSchema": schema}, "User responded: …", form=form
    )
    session.call("exit_plan_mode", {"summary": "Plan"}, "Plan not approved. User feedback: Smaller")
    session.call("bash", {"command": "cat log"}, f"{REFUSED}printed by a command")
    session.call("bash", {"command": "rm a"}, "Permission denied by a rule", error=True)
    session.call("bash", {"command": "rm b"}, f"{REFUSED}Ask first", True, parentToolCallId="task")
    events = events_of(session)
    assert [(e.text, e.note) for e in events if e.kind == "user_text"] == [
        ("Look", "image attached"),
        ("Neither", "answers the question: Which?"),
        ("None at all", "answers the question: How?"),
        ("Smaller", "typed while refusing the call"),
        ("Ask first", "typed while refusing the call"),
    ]
    assert [e.text for e in events if e.stopped] == ["exit_plan_mode Plan", "run: rm b"]


def test_calls_have_their_outcomes(sca):
    session = Copilot("/shop").user("Go").call("apply_patch", patch("a.py")).run("make", "no", True)
    session.call("str_replace_editor", {"command": "view", "path": "/shop/b.py"})
    session.call("edit", {"path": "/shop/c.py"}, parentToolCallId="task")
    assert [(e.kind, e.path or e.text[:9], e.succeeded) for e in events_of(session)[1:]] == [
        ("file_edit", "/shop/a.py", True),
        ("tool_call", "run: make", False),
        ("tool_result", "no\n<shell", None),
        ("tool_call", "str_repla", True),
    ]


def test_a_rewind_and_a_fork_bring_only_their_new_messages(sca, home):
    def drain(version):
        shutil.copytree(RECORDED / version, home / ".copilot", dirs_exist_ok=True)
        before = len(sca.calls())
        report = sca.drain("--since", "9999d", "--idle", "0s")
        assert report["failed"] == []
        return sorted(text for packet in sca.packets()[before:] for text in targets(packet))

    assert len(drain("before-rewind")) == 19
    assert [text[:16] for text in drain("1.0.102")] == [
        "Actually, rename",
        "And never round ",
        "Delete the old n",
        "Run the tests.",
        "Try another appr",
        "Use Decimal inst",
    ]


def test_a_headless_session_is_read_once_a_person_resumes_it(sca):
    session = corrected(Copilot, sca.project)
    session.row("system.message", content="You are running in non-interactive mode.").save()
    assert sca.drain()["registered"] == 0
    session.row("system.message", content="You are an interactive tool.").save()
    assert sca.drain()["registered"] == 1


def test_early_layouts_are_read_or_named(sca, home):
    session = corrected(Copilot, sca.project, context=None)
    session.save().with_name("workspace.yaml").write_text(f"id: x\ncwd: {sca.project}\n")
    corrected(Copilot, sca.project).save(home / ".copilot/session-state/old.jsonl")
    [warning] = sca.drain("--dry-run")["warnings"]
    assert "early layout" in warning
    assert sca.drain()["new_candidates"] == 1


LOCAL = {"COPILOT_PROVIDER_BASE_URL": "http://127.0.0.1:9/v1"}
REMOTE = {"COPILOT_PROVIDER_BASE_URL": "https://models.example/v1"}


@pytest.mark.parametrize(
    ("usage", "model", "env", "reason"),
    [
        (GITHUB, "stand-in", {}, None),
        (OWN_PROVIDER, "stand-in", LOCAL, None),
        (OWN_PROVIDER, "house/small", {}, None),
        (OWN_PROVIDER, "house/small", LOCAL, "held with house"),
        (GITHUB, "stand-in", LOCAL, "held with GitHub"),
        (OWN_PROVIDER, "stand-in", {}, "now calls GitHub"),
        (OWN_PROVIDER, "gone/small", {}, "now calls GitHub"),
        (OWN_PROVIDER, "stand-in", REMOTE, "now calls models.example"),
        (OWN_PROVIDER, "stand-in", LOCAL | {"COPILOT_PROVIDER_TYPE": "azure"}, "another provider"),
    ],
)
def test_a_session_goes_only_to_its_own_provider(sca, home, usage, model, env, reason):
    corrected(Copilot, sca.project, usage=usage, selectedModel=model).save()
    providers = {"providers": [{"name": "house", "baseUrl": "http://localhost:9"}]}
    (home / ".copilot/providers.json").write_text(json.dumps(providers))
    sca.program("copilot", f'echo "$@" >> {home}/asked; echo {{}}')
    report = json.loads(sca.raw("drain", env=env)[1])
    if reason:
        assert reason in report["skipped"][0]["reason"] and not (home / "asked").exists()
    else:
        assert f"--model={model} " in (home / "asked").read_text()


def test_what_a_hook_a_command_or_a_program_sends_is_not_the_users(sca):
    session = Copilot(sca.project).talk("Hello")
    session.row("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Test it"})
    session.talk("Test it").user("Review: my code changes", transformedContent="Use the task tool")
    session.user("Note: use cents", transformedContent="<time/>\n\nNote: use cents").talk("Test it")
    typed = [event.text for event in events_of(session) if event.kind == "user_text"]
    assert typed == ["Hello", "Note: use cents", "Test it"]
    session.path.with_name("workspace.yaml").write_text("id: 1\nclient_name: sdk\n")
    assert sca.drain()["registered"] == 0
    sca("register", "--transcript", session.path)
    assert "the program which opened it" in sca("drain")["skipped"][0]["reason"]

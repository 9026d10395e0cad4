"""`run` and `session`."""

import json

import pytest

from tests.support.transcripts import Claude, Codex, corrected


@pytest.fixture(autouse=True)
def hosts(sca):
    sca.install_hosts()


def resumed(call):
    argv = call["argv"]
    return argv[argv.index("--resume") + 1] if "--resume" in argv else None


def test_a_name_resumes_its_conversation_and_an_id_wins_over_it(sca):
    first = sca("--session", "计划", "--cwd", sca.project, "run", "Hello @a.md")
    assert (first["answer"], first["session_id"]) == ("A reply.", "claude-session")
    alias = json.loads((sca.root / "sessions" / "计划.json").read_bytes())
    assert {"name", "sessionId", "cwd", "createdAt", "updatedAt"} <= set(alias)
    sca("run", "Again", "-s", "计划")
    sca("run", "Another", "-s", "计划", "--resume", "other", "--cwd", sca.project)
    assert list(map(resumed, sca.calls())) == [None, "claude-session", "other"]
    assert {call["cwd"] for call in sca.calls()} == {str(sca.project)}
    assert sca.calls()[0]["prompt"] == "Hello @a.md" and "--tools" not in sca.calls()[0]["argv"]
    assert sca("session", "show", "计划")["createdAt"] == alias["createdAt"]
    sca("session", "rm", "计划")
    assert sca("session", "ls")["sessions"] == []


@pytest.mark.parametrize(
    ("kind", "lock"), [(Claude, "--tools"), (Codex, "features.shell_tool=false")]
)
def test_a_conversation_about_a_record_stays_locked_down(sca, kind, lock):
    record_id = sca.analysed(corrected(kind, sca.project))
    session_id = sca("run", "Make it narrower", "--record", record_id[:8], "-s", "talk")[
        "session_id"
    ]
    sca("run", "/shorter @a.md", "-s", "talk")
    kind(sca.calls()[-1]["cwd"], session_id).talk("Hi").save(
        sca.home
        / f".{kind.host}"
        / {"claude": "projects", "codex": "sessions"}[kind.host]
        / f"{session_id}.jsonl"
    )
    sca("session", "rm", "talk")
    sca("run", "By its id", "--resume", session_id)
    turns = sca.calls()[1:]
    assert [(call["name"], lock in call["argv"]) for call in turns] == [(kind.host, True)] * 3
    assert ["Keep money in cents" in call["prompt"] for call in turns] == [True, False, False]
    assert turns[1]["prompt"].startswith("{") and "@" not in turns[1]["prompt"]


def test_a_record_is_never_handed_to_a_conversation_that_has_tools(sca):
    record_id = sca.analysed(corrected(Claude, sca.project))
    sca("run", "Hi", "-s", "open")
    assert (
        sca.error("run", "Hi", "-s", "open", "--record", record_id)["code"] == "session_not_locked"
    )


def test_an_expired_conversation_says_how_to_start_again(sca):
    sca("run", "Hi", "-s", "old")
    sca.script({"exit": 1, "stderr": "No conversation found with session ID: claude-session"})
    error = sca.error("run", "Hi", "-s", "old")
    assert (error["code"], "sca session rm old" in error["next_step"]) == ("session_expired", True)


@pytest.mark.parametrize("name", ["../x", "a/b", "", ".hidden"])
def test_a_bad_name_is_named_and_nothing_is_written(sca, name):
    assert repr(name) in sca.error("run", "Hi", "--session", name)["message"]
    assert sca.error("session", "rm", name)["code"] == "alias_invalid"
    assert (sca.calls(), sca.root.exists()) == ([], False)

"""Each place where Claude Code hides a human's words, and each thing that only looks like them."""

import uuid

from tests.support.transcripts import REFUSAL, Claude


def said(sca, session, path=None):
    [seen] = sca("inspect", session.save(path))["sessions"]
    return [message["text"] for message in seen["messages"]]


def queue(session, operation, content=None):
    return session.row("queue-operation", operation=operation, content=content)


def test_what_the_host_and_the_editor_add_is_stripped(sca):
    blocks = [
        {"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"},
        {"type": "text", "text": "<system-reminder>Be brief.</system-reminder>Fix <b>this</b>"},
        {"type": "text", "text": '<context ref="file:///a.py">code</context>'},
    ]
    paste = 'It fails:\n\n<pasted_content id="1">\nKeyError\n</pasted_content>'
    session = Claude("/w").user(blocks).user(paste).user("What is <system-reminder> for?")
    assert said(sca, session) == [
        "Fix <b>this</b>",
        "It fails:KeyError",
        "What is <system-reminder> for?",
    ]


def test_rows_that_no_human_typed_are_left_out(sca):
    session = Claude("/w").user("Hello")
    for flag in ("isMeta", "isCompactSummary", "isSidechain"):
        session.user("Injected", **{flag: True})
    session.user("Implement this plan", planContent="A plan").user("Hi", origin={"kind": "peer"})
    for start in (
        "<task-notification>",
        "<local-command-stdout>",
        "<bash-input>",
        "<teammate-message",
    ):
        session.user(f"{start} text")
    session.user("Operation stopped by hook: no").user("[Request interrupted by user]")
    session.row("progress", message="A string, where other rows have an object")
    [seen] = sca("inspect", session.save())["sessions"]
    assert ([m["text"] for m in seen["messages"]], seen["unreadable_lines"]) == (["Hello"], 0)


def test_only_the_arguments_of_a_command_that_the_human_ran_count(sca):
    command = "<command-name>/{}</command-name><command-args>{}</command-args>".format
    session = Claude("/w").user(command("init", "")).user(command("fix", "the login"))
    session.call("Skill", {"skill": "review"}, toolUseResult={"commandName": "review"})
    session.user(command("review", "the agent's words"), parentUuid=session.rows[-1]["uuid"])
    assert said(sca, session) == ["the login"]


def test_the_reason_for_a_refusal_is_a_message(sca):
    session = Claude("/w").user("Go")
    for ending in (
        "STOP what you are doing.",
        "To tell you how to proceed, the user said:\nUse make\n\nNote: The user's next message",
        "The user provided the following reason for the rejection:  Not that file",
        "the user said:\nThe user wants to clarify these questions.\n- Which?\n  Answer: Neither\n",
    ):
        session.run("ls", REFUSAL + ending, error=True)
    session.run("cat log", "the user said:\nThis is only output", error=True)
    assert said(sca, session) == ["Go", "Use make", "Not that file", "Neither"]


def test_a_message_typed_mid_turn_is_found_once_in_every_version(sca):
    session = Claude("/w").user("Go")
    queue(queue(session, "enqueue", "only queued"), "remove").agent("Working.")
    queue(queue(session, "enqueue", "attached"), "remove").agent("Working.")
    session.row("attachment", attachment={"type": "queued_command", "prompt": "attached"})
    queue(queue(session, "enqueue", "next turn"), "dequeue").user("next turn")
    queue(queue(session, "enqueue", "taken back"), "popAll")
    queue(session, "enqueue", "never sent")
    session.agent("Done.").user("only queued")
    assert said(sca, session) == ["Go", "only queued", "attached", "next turn", "only queued"]


def test_only_typed_answers_to_a_question_count(sca):
    options = [{"label": "Yes, both"}, {"label": "No"}]
    result = {
        "questions": [{"question": name, "options": options} for name in "abc"],
        "answers": {"a": "Yes, both", "b": "Yes, both, No", "c": "No, and ask me first"},
        "annotations": {"a": {"notes": "But slowly"}},
    }
    session = Claude("/w").user("Go").call("AskUserQuestion", {}, toolUseResult=result)
    assert said(sca, session) == ["Go", "and ask me first", "But slowly"]


def test_the_same_words_twice_are_two_messages(sca):
    assert said(sca, Claude("/w").talk("continue", "continue")) == ["continue", "continue"]


def test_an_edit_with_no_result_is_unknown(sca):
    session = Claude("/w").user("Go").edit("a.py", output=None)
    session.call("NotebookEdit", {"notebook_path": "/w/b.ipynb", "new_source": "x"})
    session.call("MultiEdit", {"file_path": "/w/c.py", "edits": []}, "No match", error=True)
    [seen] = sca("inspect", session.save())["sessions"]
    assert [edit["succeeded"] for edit in seen["edits"]] == [None, True, False]


def test_a_fork_that_starts_with_its_parents_rows_has_its_own_id(sca):
    session = Claude("/w").talk("First")
    session.id = str(uuid.uuid4())
    [seen] = sca("inspect", session.talk("Second").save())["sessions"]
    assert seen["session_id"] == session.id

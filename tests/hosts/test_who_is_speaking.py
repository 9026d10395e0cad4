"""Apps, timers and hooks write rows that look like the human's, and damage hides rows that are."""

import json
import uuid

import pytest

from hosts.transcripts import format_problem, read_head, read_transcript
from tests.support.transcripts import REFUSAL, Claude, Codex, corrected, patch

APP = "<system_instruction>\nYou are working inside an app.\n</system_instruction>\n\n"
TASK = "<task-notification>done</task-notification>"


def read(session):
    path = session.save()
    return read_transcript(path, read_head(path))


def said(session):
    return [event.text for event in read(session).events if event.kind == "user_text"]


def queue(session, *steps):
    """A step is an operation, or an operation and its content."""
    for step in steps:
        operation, _, content = step.partition(" ")
        session.row("queue-operation", operation=operation, content=content or None)
    return session


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_an_apps_instructions_are_dropped_and_the_diff_comments_in_them_are_kept(kind):
    comment = 'Comment #{}:\n\nFile: a.py\nUser comment: "{}"\n\nComment metadata: "x"\n\n'.format
    block = comment(1, 'Call it "total"\nhere') + comment(2, "No floats")
    session = kind("/w").talk(
        APP + "Add a total",
        APP,
        f"<system-instruction>\nAddress these.\n\n{block}</system-instruction>\n\nAnd test it",
        "Why is <system_instruction>this</system_instruction> sent?",
    )
    assert said(session) == [
        "Add a total",
        'Call it "total"\nhere\n\nNo floats\n\nAnd test it',
        "Why is <system_instruction>this</system_instruction> sent?",
    ]


def test_claudes_canned_prompts_are_not_the_humans():
    session = Claude("/w").user("Go").call("ToolSearch", {"query": "fetch"})
    session.rows[-1]["message"]["content"].append({"type": "text", "text": "Tool loaded."})
    session.talk(
        "<agent-notification>done</agent-notification>",
        "<ci-monitor-event>CI failed</ci-monitor-event>",
        "Stop hook feedback:\nRun the tests",
        "Implement the following plan:\n\n# Plan",
        "Implement the following plan:\n\n# Plan\n\nUser feedback on this plan: Skip step 2",
    )
    assert said(session) == ["Go", "Skip step 2"]


def test_an_answer_that_is_also_its_own_note_is_one_message_and_later_keys_stay():
    notes = {"a": {"notes": "Use cents"}, "b": {"notes": "Round down"}}
    result = {"answers": {"a": "Use cents"}, "annotations": notes}
    session = Claude("/w").call("AskUserQuestion", {}, toolUseResult=result)
    row = session.rows[-1]["uuid"]
    keys = {event.text: event.key for event in read(session).events if event.key}
    assert keys == {"Use cents": f"{row}/0", "Round down": f"{row}/2"}


def test_an_option_that_was_picked_before_a_refusal_was_not_typed():
    asked = {"questions": [{"question": "Which?", "options": [{"label": "Cents"}]}]}
    reason = "The user wants to clarify these questions.\n  Answer: Cents\n  Answer: Neither\n"
    session = Claude("/w").call(
        "AskUserQuestion", asked, f"{REFUSAL}the user said:\n{reason}", True
    )
    assert said(session) == ["Neither"]


@pytest.mark.parametrize(
    ("then", "expected"),
    [((), ["Go", "typed"]), (("remove",), ["Go", "typed"]), (("popAll typed",), ["Go"])],
)
def test_a_message_is_delivered_ahead_of_a_background_tasks_report(then, expected):
    session = queue(Claude("/w").user("Go"), f"enqueue {TASK}", "enqueue typed", "remove")
    assert said(queue(session.agent("Working."), *then)) == expected


def test_a_message_that_waited_behind_a_report_after_all_is_read_once():
    session = queue(Claude("/w").user("Go"), f"enqueue {TASK}", "enqueue typed", "remove")
    assert said(queue(session.agent("Done."), "dequeue").user("typed")) == ["Go", "typed"]


def test_a_message_over_a_chat_channel_is_the_humans():
    text = '<channel source="chat" user="a>b">\nUse cents\n</channel>'
    sent = {"isMeta": True, "origin": {"kind": "channel"}}
    session = queue(Claude("/w"), f"enqueue {text}", "dequeue").user(text, **sent).agent("Yes.")
    session.row("attachment", attachment={"type": "queued_command", "prompt": text, **sent})
    assert said(session) == ["Use cents", "Use cents"]


@pytest.mark.parametrize(
    ("entrypoint", "later", "kind"),
    [
        ("sdk-cli", {}, "headless"),
        ("sdk-py", {"turnOrigin": "sdk"}, "headless"),
        ("sdk-ts", {"promptSource": "sdk"}, "interactive"),
        ("sdk-cli", {"origin": {"kind": "human"}}, "interactive"),
        ("sdk-py", {"origin": {"kind": "human"}}, "interactive"),
        ("sdk-cli", {"entrypoint": "cli"}, "interactive"),
    ],
)
def test_a_session_is_headless_only_if_no_person_ever_joined_it(entrypoint, later, kind):
    session = Claude("/w")
    session.entrypoint = entrypoint
    assert read(session.talk("Summarise").user("No, in JSON", **later)).head.kind == kind


def test_only_what_was_typed_into_codex_is_read():
    replies = json.dumps([{"questionItemId": "q", "question": "Floats?", "answer": "Use cents"}])
    session = Codex("/w").talk(
        "<heartbeat>\n<instructions>Never push</instructions>\n</heartbeat>",
        "<codex_delegation><input>Do it</input></codex_delegation>",
        '<hook_prompt hook_run_id="1">Run the tests</hook_prompt>',
        "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request:\nFix it",
        "Some background.\n## My request:\nFix that",
        f"<send_user_message_question_reply>\n{replies}\n</send_user_message_question_reply>",
    )
    assert said(session) == ["Fix it", "Some background.\n## My request:\nFix that", "Use cents"]
    assert read(session).events[-2].note == "answers the question: Floats?"


def test_turns_that_codex_imported_are_left_to_their_own_session():
    session = Codex("/w").talk("Copied")
    session.rows[1]["payload"]["turn_id"] = "external-import-turn-1"
    assert (said(session), format_problem([read(session)])) == ([], None)
    assert said(session.talk("Typed here")) == ["Typed here"]


def test_a_receipt_from_before_a_wrapper_was_removed_still_matches():
    queued = queue(Claude("/w").user("Go"), f"enqueue {APP}Use cents", "remove")
    message = read(queued).events[-1]
    assert (message.text, message.key, message.wrapped) == ("Use cents", None, f"{APP}Use cents")
    turn = Codex("/w").user("<heartbeat></heartbeat>")
    turn.row("event_msg", type="user_message", message="Use cents")
    assert read(turn).events[-1].key.endswith("/1")


@pytest.mark.parametrize(
    "fields",
    [
        {"toolDenialKind": "permission-rule", "permissionDecision": {"source": "hook"}},
        {"toolDenialKind": "user-rejected", "permissionDecision": {"source": "config"}},
    ],
)
def test_a_claude_hooks_refusal_is_a_failure_whatever_it_says(fields):
    reason = f"{REFUSAL}the user said:\nUse make"
    events = read(Claude("/w").call("Bash", {"command": "pytest"}, reason, True, **fields)).events
    assert [(e.kind, e.stopped) for e in events] == [("tool_call", False), ("tool_result", False)]


def test_a_codex_hooks_refusal_is_a_failure_whatever_it_says():
    blocked = "Command blocked by PreToolUse hook: rejected by user"
    settled = f'Script completed\nOutput:\n[{{"status":"rejected","reason":"{blocked}"}}]'
    session = Codex("/w").call("apply_patch", patch("a.py"), blocked)
    events = read(session.call("exec", 'tools.exec_command({cmd: "tox"})', settled)).events
    assert [e.kind for e in events] == ["file_edit", "tool_result", "tool_call", "tool_result"]
    assert (events[0].succeeded, any(event.stopped for event in events)) == (False, False)


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_whole_row_is_read_wherever_the_row_before_it_was_cut(kind):
    text = 'Say "{" and \\"}\\'
    session = kind("/w").user("Go").agent('A "}" and a \\')
    session.rows.append(kind("/w").user(text).rows[-1])
    path = session.save()
    *start, reply, last = path.read_bytes().splitlines(keepends=True)
    damages = {reply[:cut]: 1 for cut in range(1, len(reply) - 1)}
    for before, lost in (damages | {reply.strip(): 0, reply + b"\0" * 64: 0}).items():
        path.write_bytes(b"".join([*start, before, last]))
        seen = read_transcript(path, read_head(path))
        assert (seen.events[-1].text, seen.unreadable_lines) == (text, lost), before


@pytest.mark.parametrize("kind", [Claude, Codex])
@pytest.mark.parametrize("number", [1767225600, 1767225600000, 1767225600.0])
def test_a_timestamp_may_be_a_number(kind, number):
    session = kind("/w").user("Go")
    session.rows = [row | {"timestamp": number} for row in session.rows]
    assert read(session).events[0].at == "2026-01-01T00:00:00+00:00"


def test_a_session_with_no_words_has_nothing_to_analyse(sca):
    unstarted = Claude("/w")
    unstarted.rows = [
        {"type": "queue-operation", "operation": "enqueue", "sessionId": unstarted.id}
    ]
    shell = Claude("/w").talk(*["<bash-input>ls</bash-input>"] * 20)
    codex = Codex("/w")
    for _ in range(40):
        content = [{"text": "<user_shell_command>ls</user_shell_command>"}]
        codex.row("response_item", type="message", role="user", content=content)
    seen = sca("inspect", unstarted.save(), shell.save(), codex.save())["sessions"]
    assert [(each["messages"], each["problem"]) for each in seen] == [([], None)] * 3
    report = sca.drain()
    assert (report["model_calls"], report["failed"], report["skipped"]) == (0, [], [])


def test_one_session_in_two_folders_is_read_whole_and_once(sca, home):
    session = corrected(Claude, home / "shop")
    first = session.talk("A long remark. " * 50).save()
    del session.rows[-2:]
    session.talk("No. RULE: Round half to even").save(
        first.parent.with_name(str(uuid.uuid4())) / first.name
    )
    report = sca.drain()
    assert (report["registered"], report["new_candidates"], report["repeats"]) == (1, 2, 0)


def test_a_program_that_shares_the_editors_entry_point_is_no_person():
    session = Claude("/w")
    session.entrypoint = "sdk-ts"
    session.user("Triage this", turnOrigin="sdk").run("ls")
    assert read(session).head.kind == "headless"
    assert said(session.user("No, the other", turnOrigin="human")) == ["No, the other"]


@pytest.mark.parametrize("error", [False, True])
def test_a_result_that_is_written_before_its_call_still_settles_it(error):
    session = Claude("/w").user("Go").edit("a.py", error=error)
    session.rows[-2:] = session.rows[:-3:-1]
    session.user("[Request interrupted by user]")
    [edit] = [event for event in read(session).events if event.path]
    assert (edit.succeeded, edit.stopped) == (not error, False)


def test_a_long_text_that_recurs_unchanged_is_no_repeat(sca):
    text = "Follow the plan to the letter and mark each step as done. " * 5
    for _ in range(3):
        Claude(sca.project).talk("Hello", text).save()
    sca.recap()
    assert sca.calls()[0]["prompt"].count(text.strip()) == 1

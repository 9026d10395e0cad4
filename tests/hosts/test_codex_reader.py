"""Codex's formats, prompts and edits, beyond those in the recordings."""

import json

from tests.support.transcripts import Codex, patch


def seen(sca, session):
    return sca("inspect", session.save())["sessions"][0]


def test_the_first_format_is_read(sca, home):
    def user(*texts):
        content = [{"type": "input_text", "text": text} for text in texts]
        return {"type": "message", "role": "user", "content": content}

    arguments = json.dumps({"command": ["apply_patch", patch("a.py")]})
    output = json.dumps({"output": "Success. Updated the following files:\nM a.py"})
    rows = [
        {"id": "first", "timestamp": "2025-08-01T10:00:00Z"},
        {"record_type": "state"},
        user("<environment_context>\n<cwd>/w</cwd>\n</environment_context>"),
        user("<user_instructions>Be brief</user_instructions>", "Fix it"),
        {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "c"},
        {"type": "function_call_output", "call_id": "c", "output": output},
    ]
    (home / "old.jsonl").write_text("\n".join(map(json.dumps, rows)))
    [session] = sca("inspect", "old.jsonl")["sessions"]
    assert (session["session_id"], session["workspace"]) == ("first", "/w")
    assert session["messages"] == [{"line": 4, "text": "Fix it"}]
    assert session["edits"] == [{"path": "/w/a.py", "succeeded": True}]


def test_an_editors_context_is_dropped_and_review_comments_are_kept(sca):
    comments = "# Diff comments:\n\n## Comment 1\nFile: a.py\nLines: 3\nComment:\nWrong name\n\n"
    session = Codex("/w").user(
        "# Context from my IDE setup:\na.py\n## My request for Codex:\nFix it"
    )
    session.user(f"{comments}## My request for Codex:\nMend these")
    assert [m["text"] for m in seen(sca, session)["messages"]] == [
        "Fix it",
        "Wrong name\n\nMend these",
    ]


def test_only_a_typed_answer_to_a_question_counts(sca):
    questions = [{"id": name, "question": "Which?", "options": [{"label": "A"}]} for name in "xy"]
    answers = {
        "x": {"answers": ["A"]},
        "y": {"answers": ["None of the above", "user_note: B, please"]},
    }
    session = Codex("/w").user("Go")
    session.call("request_user_input", {"questions": questions}, json.dumps({"answers": answers}))
    assert [m["text"] for m in seen(sca, session)["messages"]] == ["Go", "B, please"]


def test_in_a_mixed_script_only_an_event_settles_an_edit(sca):
    calls = (f"tools.apply_patch({json.dumps(patch(name))})" for name in ("a.py", "b.py"))
    script = f"await Promise.allSettled([{', '.join(calls)}]);"
    session = Codex("/w").user("Go").call("exec", script, "Script completed\n{}", changed=["b.py"])
    assert seen(sca, session)["edits"] == [
        {"path": "/w/a.py", "succeeded": None},
        {"path": "/w/b.py", "succeeded": True},
    ]


def test_a_windows_workspace_keeps_windows_paths(sca):
    session = (
        Codex("D:\\shop").user("Go").call("apply_patch", patch("src/a.py"), "patch rejected: no")
    )
    assert seen(sca, session)["edits"] == [{"path": "D:\\shop\\src\\a.py", "succeeded": False}]

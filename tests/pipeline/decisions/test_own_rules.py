"""Rules that the user adds or rewords, and the ids by which they name things."""

import time

import pytest

from tests.support.harness import snapshot
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected

RULE = "Keep money in cents"


def add(sca, text=RULE, *arguments, **options):
    return sca("rules", "--add", text, *arguments, cwd=sca.project, **options)


def listed(sca, *keys, workspace=None):
    rules = sca("rules", "--workspace", workspace or sca.project)["rules"]
    return [tuple(rule[key] for key in keys) for rule in rules]


def test_an_added_rule_is_applied_and_its_repeats_are_counted(sca):
    rule_id = add(sca)["rule_id"]
    sca("apply", "--yes", "--file", "AGENTS.md", cwd=sca.project)
    assert RULE in (sca.project / "AGENTS.md").read_text()
    sca.analysed(corrected(Claude, sca.project, at=time.time() + 5))
    assert [each["state"] for each in sca.packets()[-1]["known_lessons"]] == ["adopted"]
    assert sca("inbox")["lessons"] == []
    [rule] = sca("stats")["rules"]
    assert (rule["rule_id"], rule["state"], rule["after"]["corrections"]) == (
        rule_id,
        "came_back",
        1,
    )
    sca("validate", "--all")


def test_adding_the_same_text_again_makes_no_second_rule(sca):
    first = add(sca, RULE, "--title", "Cents", "--request", "r")
    assert add(sca, RULE, "--title", "Cents", "--request", "r")["receipt"]["result"] == "duplicate"
    assert add(sca, "Other", "--request", "r", exit=2)["receipt"]["result"] == "rejected"
    sca("rules", "--revoke", first["rule_id"])
    add(sca, "-", stdin=f"\ufeff{RULE}\r\n".encode())
    assert listed(sca, "rule_id", "title", "version") == [(first["rule_id"], "Cents", 1)]


def test_an_edit_is_a_new_version_and_a_title_that_was_the_text_follows_it(sca):
    rule_id = add(sca)["rule_id"]
    sca("rules", "--edit", rule_id, "--content-file", "-", stdin=b"No floats.\n")
    assert listed(sca, "title", "content", "version") == [("No floats.", "No floats.", 2)]
    sca("rules", "--edit", rule_id, "--title", "Money", "--scope", "user")
    sca("rules", "--edit", rule_id, "--content-file", "-", stdin=b"Use cents.")
    assert listed(sca, "title", "content", "version", workspace="/x") == [
        ("Money", "Use cents.", 4)
    ]
    history = sca("rules", "--rule", rule_id)["rules"][0]["history"]
    assert [step["action"] for step in history] == ["add", "edit", "edit", "edit"]


def test_a_narrowed_rule_goes_to_the_project_that_is_named(sca):
    rule_id = add(sca, RULE, "--scope", "user")["rule_id"]
    (other := sca.home / "other").mkdir()
    sca("rules", "--edit", rule_id, "--scope", "project", "--workspace", other)
    assert (listed(sca, "rule_id"), listed(sca, "rule_id", workspace=other)) == ([], [(rule_id,)])


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--add", ""], "content_invalid"),
        (["--add", " \u200b\n\u2800"], "content_invalid"),
        (["--add", "x" * 8001], "content_invalid"),
        (["--add", "x", "--title", "t" * 201], "content_invalid"),
        (["--add", "x", "--expected-revision", 0], "revision_stale"),
        (["--add", "x", "--workspace", "/no/such/folder"], "workspace_missing"),
        (["--add", "x", "--revoke", "ID"], "usage"),
        (["--edit", "rule-000000", "--title", "x"], "rule_not_found"),
        (["--edit", "ID", "--title", ""], "content_invalid"),
        (["--edit", "ID", "--content-file", "-"], "content_invalid"),
        (["--edit", "ID", "--title", "x", "--expected-revision", 7], "revision_stale"),
        (["--edit", "ID"], "usage"),
        (["--title", "x"], "usage"),
    ],
)
def test_bad_input_is_classified_and_changes_nothing(sca, arguments, code):
    rule_id = add(sca)["rule_id"]
    before = snapshot(sca.root)
    arguments = [rule_id if each == "ID" else each for each in arguments]
    assert sca.error("rules", *arguments, exit=3 if code == "usage" else 2)["code"] == code
    assert snapshot(sca.root) == before


def test_on_a_terminal_the_editor_opens_and_a_refused_draft_is_not_lost(sca):
    rule_id = add(sca)["rule_id"]
    sca.program(
        "editor",
        'case "$(cat "$1")" in *zzz*) printf "Cents\\n\\nNo floats." > "$1";;\n'
        f'*) echo {"z" * 9000} > "$1";; esac',
    )
    terminal = Terminal("rules", "--edit", rule_id, cwd=sca.project, env={"EDITOR": "editor"})
    assert terminal.see("Edit it again?").press("\r").see("at version 2").finish() == 0
    assert listed(sca, "title", "content") == [("Cents", "No floats.")]


def test_the_ids_of_a_session_a_lesson_and_a_rule_stand_in_for_each_other(sca):
    session = corrected(Claude, sca.project)
    record_id = sca.analysed(session)
    lesson_id = sca("inbox")["lessons"][0]["id"]
    assert sca("review", session.id)["record_id"] == record_id
    assert sca.error("rules", "--rule", lesson_id)["code"] == "rule_not_found"
    sca("review", lesson_id, "--action", "approve")
    adopted = sca("adopt", lesson_id[7:13])
    rule_id = adopted["rule_id"]
    for named in ([rule_id], [adopted["receipt"]["subject"]], [record_id, "--candidate", rule_id]):
        assert sca("review", *named)["candidate"]["id"] == "learning-001"
    assert sca("validate", rule_id)["checked"] == 1
    assert sca("adopt", rule_id, "--scope", "user")["version"] == 2
    other = sca.analysed(corrected(Claude, sca.project, "Other"))
    assert sca.review(other, "link", "--lesson", rule_id)["candidates"][0]["lesson_id"] == lesson_id
    assert sca("rules", "--edit", lesson_id, "--title", "Cents")["rule_id"] == rule_id
    assert sca("rules", "--revoke", lesson_id)["status"] == "revoked"
    assert sca.error("rules", "--edit", rule_id, "--title", "x")["code"] == "action_not_allowed"
    assert sca.error("review", add(sca, "Mine")["rule_id"])["code"] == "candidate_not_found"
    assert sca.error("review", "lesson-000000")["code"] == "lesson_not_found"
    assert sca.error("forget", lesson_id, "--yes")["code"] == "record_not_found"
    assert sca("forget", session.id, "--yes")["forgotten"] == [record_id]


def test_a_repeated_request_by_a_lessons_id_does_not_move_on_to_its_next_candidate(sca):
    for _ in range(2):
        sca.analysed(corrected(Claude, sca.project))
    command = ("review", sca("inbox")["lessons"][0]["id"], "--action", "reject", "--request", "r")
    assert [sca(*command)["receipt"]["result"] for _ in range(2)] == ["applied", "duplicate"]

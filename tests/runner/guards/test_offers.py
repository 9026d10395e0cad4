"""The offer as a session starts, and the answers that are typed as prompts."""

import json

import pytest

from pipeline.storage.root import Root
from tests.support.guards import add_rule
from tests.support.harness import snapshot
from tests.support.transcripts import Claude


def waiting(sca, *lessons):
    """Each lesson is said in one session fewer than the one before, and the last in two."""
    for count in range(len(lessons) + 1):
        said = (f"Remember, {each}" for each in lessons[: len(lessons) + 1 - count])
        Claude(sca.project).talk("Add a discount.", *said).save()
    sca.recap()


def contents(sca):
    return [(rule["content"], rule["scope"]) for rule in sca("rules")["rules"]]


def test_one_lesson_is_offered_at_most_twice_and_never_to_the_model(sca, hook):
    waiting(sca, "open drafts", "long")
    edit = "--action", "edit_content", "--content-file", "-"
    sca("review", sca("inbox")["lessons"][1]["id"], *edit, stdin=b"long " * 200)
    first = hook.event("SessionStart", source="startup")
    assert (
        list(first) == ["systemMessage"]
        and "3 times, in 3 sessions:\nopen drafts" in first["systemMessage"]
    )
    assert hook.offer(session_id="b") and not hook.offer(session_id="c")


def test_offers_wait_until_an_older_install_has_the_entry_that_takes_the_answer(sca, hook):
    path = sca.home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    del settings["hooks"]["UserPromptSubmit"]
    path.write_text(json.dumps(settings))
    waiting(sca, "open drafts")
    assert not hook.offer()
    sca("hooks", "install", "--yes")
    assert "open drafts" in hook.offer()


@pytest.mark.parametrize("how", ["setting", "headless"])
def test_no_offer_is_made(sca, hook, how, monkeypatch):
    waiting(sca, "open drafts")
    if how == "setting":
        sca.configure("offers = false")
    else:
        monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert not hook.offer()


def test_yes_adopts_what_was_shown_and_every_open_session_gets_it_once(sca, hook):
    waiting(sca, "open drafts", "use cents")
    hook.offer(), hook.offer(session_id="other")
    lesson = sca("inbox")["lessons"][0]
    sca("review", lesson["id"], "--action", "edit_content", "--content-file", "-", stdin=b"Changed")
    before = snapshot(sca.project, skip=())

    assert "use cents" in hook.answer("  SCA  Yes\n")
    assert contents(sca) == [("open drafts", "local")] and snapshot(sca.project, skip=()) == before
    for session in ({}, {"session_id": "other"}):
        assert "open drafts" in hook.prompt(**session) and not hook.prompt(**session)
    assert "in the meantime" in hook.answer("sca yes", session_id="other")
    assert "Rejected" in hook.answer("sca no") and not sca("inbox")["lessons"]
    assert "Taken back" in hook.answer("sca undo")
    assert [each["title"] for each in sca("inbox")["lessons"]] == ["use cents"]
    sca("validate", "--all")


def test_a_typed_rule_holds_until_it_is_undone(sca, hook):
    hook.answer("sca rule: 金额一律用整数分。")
    assert "整数分" in hook.prompt()
    hook.answer("sca undo")
    assert "taken this rule back" in hook.prompt() and not contents(sca)
    assert "no answer to take back" in hook.answer("sca undo")


def test_any_rule_comes_through_the_hook_until_a_file_has_it(sca, hook):
    sca.install_hosts("claude")
    add_rule(sca, "Keep money in cents.")
    assert "cents" in hook.prompt()
    sca("apply", "--yes", cwd=sca.project)
    assert not hook.prompt(session_id="later")


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("sca yes", "No lesson is on offer"),
        ("sca rule:  ", "empty"),
        ("sca rule: use ghp_" + "a1B2" * 9, "secret"),
        ("sca rule: be\u200b good", "cannot be seen"),
        ("sca rule: " + "long " * 2000, "limit"),
    ],
)
def test_an_answer_that_fails_says_so_and_changes_nothing(sca, hook, prompt, cause):
    before = snapshot(sca.root)
    assert cause in hook.answer(prompt) and snapshot(sca.root) == before


def test_a_locked_or_damaged_ledger_is_named(sca, hook):
    with Root(sca.root).lock("ledger"):
        assert "holds the lock" in hook.answer("sca rule: One")
    (sca.root / "accepted_rules.md").write_text("Oops")
    assert "damaged" in hook.answer("sca rule: One")
    assert (sca.root / "accepted_rules.md").read_text() == "Oops"


def test_only_a_whole_prompt_of_a_person_is_an_answer(sca, hook, monkeypatch):
    waiting(sca, "open drafts")
    hook.offer()
    hook.prompt("sca yes, but explain it first"), hook.prompt("sca yes", agent_id="helper")
    hook.run("sca yes")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert "Only a person" in hook.answer("sca yes") and not contents(sca)


def test_the_next_drain_prepares_a_guard_and_the_inbox_offers_that_and_sharing(sca, hook):
    Claude(sca.project).user("Test it.").run("ls").agent("Done.").save()
    sca.drain()
    hook.answer("sca rule: Never run pytest.")
    sca.script({"say": json.dumps({"guards": [{"rule": "r1", "guard": {"runs": ["pytest"]}}]})})
    assert sca.drain("--limit", 0)["model_calls"] == 0
    assert [sca.drain()[key] for key in ("guards_prepared", "model_calls")] == [1, 0]
    assert not hook.run("pytest")

    guard, share = sca("inbox")["suggestions"]
    assert (guard["kind"], guard["turns"], share["kind"]) == ("guard", 1, "share")
    sca("inbox", "--accept", guard["id"]), sca("inbox", "--accept", share["id"])
    assert hook.run("pytest") and contents(sca) == [("Never run pytest.", "project")]
    assert not sca("inbox")["suggestions"]

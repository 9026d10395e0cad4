"""Rules that came back, conflicts, guards and the list of lessons said once, at 80 by 24."""

import json
import os
import time

import pytest

from tests.support.guards import Hook
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected

RULE = "Run the tests with make test"
PROPOSAL = {
    "explanation": "It ran pytest itself.",
    "guard": {"runs": ["pytest"]},
    "must_match": [{"command": "pytest"}, {"command": "cd api && pytest -q"}],
    "must_pass": [{"command": "make test"}, {"command": "echo pytest"}],
}


def open_inbox(sca, **env):
    env["SCA_AGENT_COMMAND"] = sca.agent
    return Terminal("inbox", cwd=sca.project, rows=24, env=env).see("[q]uit")


def say(sca, *rules):
    """One new session for each rule."""
    for rule in rules:
        corrected(Claude, sca.project, rule, at=time.time()).save()
    return sca.drain("--idle", "0s")


def waiting(sca):
    return sorted(each["title"] for each in sca("inbox")["lessons"])


def active(sca):
    return [each["title"] for each in sca("rules")["rules"]]


@pytest.fixture
def returned(sca):
    """The id of a rule that was said again after it was applied."""
    rule_id = sca.accept(sca.analysed(corrected(Claude, sca.project, RULE)))
    sca("apply", "--yes", cwd=sca.project)
    assert sca("inbox")["returned"] == []
    say(sca, RULE)
    return rule_id


def test_the_parts_come_in_order_and_going_back_undoes_nothing(sca, returned):
    say(sca, "Once", "Twice", "Twice")
    terminal = open_inbox(sca).see("1 of 3 · came back in 1 session · shop")
    terminal.press("l").see("2 of 3 · said in 2 sessions").see("The agent: a wrong approach")
    terminal.press("r").see("3 of 3 · 1 lesson said once").press("b").see("2 of 3")
    terminal.press("?").see("This undoes nothing").press("b").see("2 of 3")
    assert terminal.press("v").see("Twice: said 2 times").press("bq").finish() == 0
    assert (waiting(sca), sca("inbox")["returned"]) == (["Once"], [])


def test_a_rule_that_is_left_returns_only_when_it_is_said_again(sca, returned):
    [card] = sca("inbox")["returned"]
    assert (card["rule_id"], card["title"], card["sessions"]) == (returned, RULE, 1)
    assert RULE in sca.raw("inbox", "--text")[1]
    sca("rules", "--leave", returned)
    assert sca("inbox")["returned"] == []
    say(sca, RULE, RULE)
    assert sca("inbox")["returned"][0]["sessions"] == 2


def test_a_rule_that_came_back_is_notified_once(sca):
    sca.accept(sca.analysed(corrected(Claude, sca.project, RULE)))
    notifier = sca.program("tell", 'cat >> "$HOME/told"')
    sca.configure(f"notify_command = {json.dumps(str(notifier))}")
    corrected(Claude, sca.project, RULE, at=time.time()).save()
    for _ in range(2):
        sca.drain("--idle", "0s")
    assert (sca.home / "told").read_text() == f"1 came back, see `sca inbox`: {RULE}\n"


def test_retiring_a_rule_takes_it_out_of_the_file(sca, returned):
    terminal = open_inbox(sca).press("r").see("Retired").press("\r")
    assert terminal.see(f"-- {RULE}").see("Write this?").press("y\r").finish() == 0
    assert active(sca) == [] and not any(RULE in p.read_text() for p in sca.project.glob("*.md"))


def test_rewording_a_rule_answers_its_card(sca, returned):
    sca.program("editor", r'printf "Make test\n\nNever run bare pytest.\n" > "$1"')
    terminal = open_inbox(sca, EDITOR="editor").press("e").see("Reworded").press("\r")
    assert terminal.see("+- Never run bare pytest.").see("Write this?").press("y\r").finish() == 0
    assert (sca("rules")["rules"][0]["version"], sca("inbox")["returned"]) == (2, [])


def test_a_guard_is_enabled_by_a_yes_alone_and_asked_for_once(sca, returned):
    sca.script({"say": json.dumps(PROPOSAL)})
    calls = len(sca.calls())
    terminal = open_inbox(sca).press("g").see("When the agent runs `pytest`")
    terminal.press("n").see("came back")
    assert sca("guard", "ls")["guards"] == []
    terminal.press("g").see("enable it").press("y").see("Guarded").press("\r")
    assert terminal.see("Install them?").press("n\r").finish() == 0
    assert "sca hooks install" in sca("guard", "ls", "--all")["warnings"][0]
    assert len(sca.calls()) == calls + 1 and RULE in Hook(sca).run("pytest")
    assert sca("guard", "ls", "--all")["warnings"] == []


def test_the_back_test_reaches_as_far_back_as_the_rule_was_said(sca):
    long_ago = time.time() - 200 * 86400
    for _ in range(2):
        session = Claude(sca.project, at=long_ago).user("Test it.").run("pytest").agent("Done.")
        os.utime(session.user(f"No. RULE: {RULE}").save(), (long_ago, long_ago))
    sca.drain("--since", "365d")
    sca.script({"say": json.dumps(PROPOSAL)})
    assert open_inbox(sca).press("g").see("reminded 2 times").press("nq").finish() == 0


def test_an_empty_inbox_says_that_rules_wait_to_be_applied(sca):
    sca("rules", "--add", RULE, cwd=sca.project)
    assert "sca apply" in sca.raw("inbox", "--text", cwd=sca.project)[1]


def test_a_lesson_can_be_accepted_with_a_guard_and_for_this_user_alone(sca):
    say(sca, RULE, RULE)
    sca.script({"say": json.dumps(PROPOSAL)})
    terminal = open_inbox(sca).press("ccg").see("enable it").press("y").see("Accepted with a guard")
    assert terminal.press("\r").see("Install them?").press("n\r").finish() == 0
    hook = Hook(sca)
    assert RULE in hook.start() and RULE in hook.run("pytest")
    assert not list(sca.project.glob("*.md"))


def test_a_failed_proposal_leaves_the_card_undecided(sca):
    say(sca, RULE, RULE)
    sca.script({"say": json.dumps({"explanation": "It is a matter of taste.", "guard": None})})
    assert open_inbox(sca).press("g").see("No guard fits").press("q").finish() == 0
    sca.script({"say": "Prose."})
    terminal = open_inbox(sca).press("g").see("JSON")
    assert terminal.press("q").finish() == 0 and waiting(sca) == [RULE]


def test_lessons_said_once_are_picked_from_and_the_rest_return_when_said_again(sca):
    rules = [f"Rule number {n}" for n in range(12)]
    say(sca, *rules)
    first, second, *_ = (each["title"] for each in sca("inbox")["lessons"])
    terminal = open_inbox(sca).see("12 lessons said once").press("ja").see("undecided (11)")
    terminal.press("d").see("Dismissed: 11 lessons").press("\r")
    assert terminal.see("Write this?").press("n").see("Ask a model").press("n").finish() == 0
    assert (active(sca), waiting(sca)) == ([second], [])
    say(sca, first)
    assert waiting(sca) == [first]


def test_only_one_of_two_lessons_that_conflict_is_accepted(sca):
    say(sca, "Use US spelling", "Use US spelling", "Use British spelling")
    us, british = (each["id"] for each in sca("inbox")["lessons"])
    notes = {"patterns": [], "lesson_notes": [{"id": us, "conflicts_with": british}]}
    sca.script({"say": json.dumps(notes)})
    sca.recap("--idle", "0s")
    terminal = open_inbox(sca).see("1 of 1 · these conflict")
    assert any("US spelling" in row and "British" in row for row in terminal.text.split("\n"))
    terminal.press("2").see("Chosen").press("\r").see("Write this?").press("n")
    assert terminal.see("Ask a model").press("n").finish() == 0
    assert (active(sca), waiting(sca)) == (["Use British spelling"], [])


def test_a_card_says_where_the_rule_is_written_already(sca):
    (sca.project / "CLAUDE.md").write_text(f"# Shop\n\n{RULE}\n")
    for _ in range(2):
        Claude(sca.project).talk("Go.", f"Remember, {RULE}").save()
    sca.recap()
    terminal = open_inbox(sca).see("Already at CLAUDE.md:3").press("a").see("last one")
    assert terminal.press("\r").see("Ask a model").press("n").finish() == 0
    assert active(sca) == [RULE] and (sca.project / "CLAUDE.md").read_text().count(RULE) == 1


def test_the_walk_ends_by_offering_guards_and_takes_the_agent_flags(sca):
    say(sca, RULE, RULE)
    sca.script({"say": json.dumps({"guards": [{"rule": "r1", "guard": {"runs": ["pytest"]}}]})})
    terminal = Terminal("inbox", "--agent-command", sca.agent, cwd=sca.project).see("[q]uit")
    terminal.press("aq").see("Write this?").press("y").see("Ask a model").press("y")
    terminal.see("add a guard?").see("it would have done nothing").press("yq")
    assert terminal.see("Install them?").press("y").finish() == 0
    assert RULE in Hook(sca).run("pytest")


def test_a_rejected_lesson_is_listed_and_reopened(sca):
    say(sca, RULE, RULE)
    assert open_inbox(sca).press("rq").finish() == 0 and not waiting(sca)
    [rejected] = sca("inbox", "--rejected")["rejected"]
    sca("inbox", "--reopen", rejected["id"])
    assert (waiting(sca), sca("inbox", "--rejected")["rejected"]) == ([RULE], [])
    assert sca.error("inbox", "--reopen", rejected["id"])["code"] == "action_not_allowed"


def test_a_card_shows_the_clearest_quotes_and_the_reply_only_beside_a_terse_one(sca):
    said = ["Open it as a draft pull request", "draft!", "No, pull requests stay drafts", "hm"]
    for number, text in enumerate(said):
        Claude(sca.project, at=time.time() - 99 + number).talk("Go.", text).save(age=9999 - number)
    rule = {"title": "Drafts", "proposed_content": "Open pull requests as drafts."}
    sca.script({"say": json.dumps({"patterns": [rule | {"evidence": ["m2", "m4", "m6", "m8"]}]})})
    sca.recap()
    terminal = open_inbox(sca)
    assert said[0] in terminal.text and said[2] in terminal.text
    assert terminal.text.count("It had said") == 1 and terminal.press("q").finish() == 0

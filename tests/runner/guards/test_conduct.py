"""What the agent did with a guarded rule: the counts, the trend and the ladder."""

import random
import shutil
import time

import pytest

from pipeline.decisions.trend import Failures, trend_of
from tests.support.guards import git, guard_file, guarded_rule, repository
from tests.support.terminal import Terminal
from tests.support.transcripts import HOUR, Claude

DRAFTS = {"runs": ["gh pr create"], "without_flags": ["--draft"]}
GOOD, BAD = "gh pr create --draft", "gh pr create"


def session(sca, *commands, later=False):
    made = Claude(sca.project, at=time.time() + (5 if later else -2 * HOUR))
    for command in commands:
        made.user("Go.").run(command).agent("Done.")
    made.save()
    return made


def refused(sca, rule_id, then):
    made = Claude(sca.project, at=time.time() + 5).user("Go.")
    made.run(BAD, f"PreToolUse:Bash hook error: [sca guard {rule_id}] No.", error=True)
    made.run(then).agent("Done.").save()


def effect(sca):
    [rule] = sca("stats")["rules"]
    return rule


def counts(sca):
    return [tuple(side.values()) for side in effect(sca)["conduct"].values()]


def test_conduct_is_exact_with_a_fork_a_resume_and_deleted_transcripts(sca):
    first = session(sca, BAD, BAD, GOOD, "ls")
    first.fork().user("More.").run(BAD).agent("Done.").save()
    rule_id = guarded_rule(sca, DRAFTS)
    resumed = session(sca, GOOD, later=True)
    sca.drain()
    resumed.user("More.").run(BAD).agent("Done.").save()
    for then in (GOOD, BAD, "ls"):
        refused(sca, rule_id, then)
    assert sca.drain()["completed"] == 4
    shutil.rmtree(sca.home / ".claude/projects"), shutil.rmtree(sca.root / "runtime")

    assert counts(sca) == [(4, 1), (5, 1)]
    assert effect(sca)["after_refusal"] == {"complied": 1, "repeated": 1, "other": 1}
    sca("guard", "set", rule_id, "--file", guard_file(sca, DRAFTS | {"action": "deny"}))
    assert counts(sca) == [(4, 1), (5, 1)]
    sca("guard", "set", rule_id, "--file", guard_file(sca, {"runs": ["gh pr merge"]}))
    assert counts(sca) == [(0, 0), (0, 0)]


def test_a_drain_that_is_killed_and_run_again_counts_each_chance_once(sca):
    guarded_rule(sca, DRAFTS)
    session(sca, GOOD, BAD, later=True)
    sca.script({"run": ["sh", "-c", f"kill -9 $(cat {sca.home}/pid)"]}, {})
    with sca.start("drain", "--agent-command", sca.agent) as drain:
        (sca.home / "pid").write_text(str(drain.pid))
        drain.communicate()
    assert drain.returncode == -9
    sca.drain()
    shutil.rmtree(sca.home / ".claude/projects")
    assert counts(sca) == [(0, 0), (2, 1)]


def test_a_topic_is_not_scored_and_a_damaged_count_is_named(sca):
    guarded_rule(sca, {"runs": ["gh pr create"], "action": "remind"})
    session(sca, BAD)
    assert (effect(sca)["conduct"], effect(sca)["topic_only"]) == (None, True)
    (sca.root / "conduct.md").write_text("Oops")
    assert "conduct.md is damaged" in sca("stats")["warnings"][0]


def test_the_trend_rests_on_conduct_and_the_page_shows_it_as_text(sca):
    session(sca, *[BAD] * 7, *[GOOD] * 3)
    guarded_rule(sca, DRAFTS, "Drafts <b>only</b>")
    session(sca, BAD, *[GOOD] * 9, later=True)
    assert (effect(sca)["trend"], effect(sca)["trend_rests_on"]) == ("better", "conduct")
    text = sca.raw("stats", "--text", "--html", "page.html")[1]
    page = (sca.home / "page.html").read_text()
    assert all("kept it in 3 of 10 chances before, and 9 of 10 since" in e for e in (text, page))
    assert "<b>only" not in page and "cannot prove" in page


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((6, 31), (1, 25), "better"),
        ((8, 31), (11, 25), "same"),
        ((1, 20), (9, 20), "worse"),
        ((4, 4), (0, 4), "unknown"),
        ((3, 6), (2, 6), "unknown"),
        ((900, 2500), (800, 2500), "better"),
        ((6, 1000), (0, 1000), "better"),
        ((1, 4000), (0, 1000), "same"),
    ],
)
def test_trends(before, after, expected):
    assert trend_of(Failures(*before), Failures(*after)) == expected


def test_the_trend_seldom_sees_a_change_that_is_not_there_and_sees_a_large_one():
    chance = random.Random(1)

    def share_called(verdicts, *sides):
        def draw(rate, tried):
            return Failures(sum(chance.random() < rate for _ in range(tried)), tried)

        return sum(trend_of(*(draw(*e) for e in sides)) in verdicts for _ in range(2000)) / 2000

    for rate, before, after in (
        (0.5, 10, 10),
        (0.3, 20, 20),
        (0.2, 31, 25),
        (0.1, 60, 5),
        (0.02, 300, 900),
    ):
        assert share_called(("better", "worse"), (rate, before), (rate, after)) <= 0.1
    assert share_called(("better",), (0.7, 20), (0.1, 20)) >= 0.9


def steps(sca):
    return [(e["kind"], e["guard"] and e["guard"]["action"]) for e in sca("inbox")["suggestions"]]


def test_the_ladder_goes_up_one_step_at_a_time_and_a_no_is_remembered(sca):
    guarded_rule(sca, DRAFTS | {"action": "watch"})
    session(sca, BAD, BAD, BAD, *["ls"] * 80)
    [up] = sca("inbox")["suggestions"]
    assert (up["guard"]["action"], up["reminders"]) == ("remind", 3)
    sca("inbox", "--accept", up["id"])
    assert steps(sca) == []
    session(sca, BAD, BAD, BAD, later=True)
    assert steps(sca) == [("up", "pause")]
    terminal = Terminal("inbox", cwd=sca.home).see("one step up?").see("interrupted 2 times")
    assert terminal.press("nq").finish() == 0 and steps(sca) == []


def test_a_pause_that_would_nag_is_not_proposed(sca):
    guarded_rule(sca, DRAFTS | {"action": "remind"})
    for _ in range(3):
        session(sca, BAD, later=True)
    assert steps(sca) == []


def test_the_ladder_goes_down_for_an_overridden_guard_and_one_whose_folder_is_gone(sca):
    repository(sca.project)
    (sca.project / "old").mkdir()
    (sca.project / "old/a.sql").touch()
    git(sca.project, "add", "."), git(sca.project, "commit", "-qm", "Add")
    rule_id = guarded_rule(sca, DRAFTS)
    guarded_rule(sca, {"edits": ["old/**"], "action": "watch"}, "Leave old/ alone.")
    guarded_rule(sca, {"edits": ["tmp/**"], "action": "deny"}, "Make no tmp/.")
    assert steps(sca) == []
    for then in (BAD, BAD, BAD, GOOD):
        refused(sca, rule_id, then)
    shutil.rmtree(sca.project / "old")
    assert steps(sca) == [("down", "remind"), ("down", None)]

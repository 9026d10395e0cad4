"""A team's guards and rules, with two homes and one bare repository."""

import time

import pytest

from tests.support.guards import (
    NO_PYTEST,
    Hook,
    add_rule,
    git,
    guard_file,
    guarded_rule,
    repository,
)
from tests.support.harness import Harness
from tests.support.transcripts import Claude, corrected

FILE = ".sca/guards.jsonl"


class Member(Harness):
    """A teammate, with a home and a clone of their own."""

    def __init__(self, home, remote):
        (home / "bin").mkdir(parents=True)
        super().__init__(home)
        git(home, "clone", "-q", remote, self.project)

    def start(self, *arguments, cwd=None, env=None, **options):
        env = {"HOME": str(self.home)} | (env or {})
        return super().start(*arguments, cwd=cwd or self.project, env=env, **options)

    def publish(self):
        self("apply", "--yes")
        git(self.project, "add", "."), git(self.project, "commit", "-qm", "Rules")

    def offered(self):
        return self("inbox")["suggestions"]


@pytest.fixture
def team(home):
    remote = home / "shop.git"
    git(home, "clone", "-q", "--bare", repository(home / "first"), remote)
    return Member(home / "ann", remote), Member(home / "bo", remote)


def hand_over(giver, taker):
    giver.publish()
    git(giver.project, "push", "-q"), git(taker.project, "pull", "-q")


def test_a_teammates_guard_does_nothing_before_the_yes_and_no_pull_alters_it(team, monkeypatch):
    ann, bo = team
    rule_id = guarded_rule(ann, NO_PYTEST, "Use make test.")
    hand_over(ann, bo)
    monkeypatch.setenv("HOME", str(bo.home))
    Claude(bo.project).user("Go.").run("pytest").agent("Done.").save()
    hook = Hook(bo)
    assert not hook.run("pytest")
    [offered] = bo.offered()
    assert (offered["kind"], offered["content"], offered["hits"]) == ("team", "Use make test.", 1)
    bo("inbox", "--accept", offered["id"])
    assert "Use make test." in hook.run("pytest") and not bo.offered()
    assert not bo("apply", "--dry-run")["files"]

    ann("guard", "set", rule_id, "--file", guard_file(ann, {"runs": ["tox"], "action": "deny"}))
    hand_over(ann, bo)
    [changed] = bo.offered()
    assert hook.run("pytest") and not hook.run("tox")
    bo("inbox", "--decline", changed["id"])
    git(bo.project, "checkout", "-q", "HEAD~2")
    assert hook.run("pytest") and not bo.offered()


def test_a_teammates_rule_is_a_known_lesson_and_can_be_guarded(team, monkeypatch):
    ann, bo = team
    add_rule(ann, "Keep money in cents")
    hand_over(ann, bo)
    monkeypatch.setenv("HOME", str(bo.home))
    corrected(Claude, bo.project, at=time.time() + 60).save()
    assert (bo.drain()["repeats"], bo("inbox")["lessons"]) == (1, [])
    [rule] = bo("stats")["rules"]
    assert rule["after"]["corrections"] == 1
    bo("guard", "set", rule["rule_id"], "--file", guard_file(bo, NO_PYTEST))
    assert bo("guard", "ls")["guards"] and not bo("apply", "--dry-run")["files"]


def test_two_additions_merge_cleanly_and_nothing_private_is_written(team):
    ann, bo = team
    for member, program in ((ann, "pytest"), (bo, "tox")):
        guarded_rule(member, {"runs": [program]}, f"No {program}.")
        guarded_rule(member, {"runs": [f"cat {member.home}/notes"]}, "No notes.")
        guarded_rule(member, {"runs": ["mine"]}, "Only mine.", "--scope", "local")
        assert "not shared" in " ".join(member("apply", "--yes")["warnings"])
        git(member.project, "add", ".sca"), git(member.project, "commit", "-qm", "Guards")
    git(ann.project, "push", "-q"), git(bo.project, "pull", "-q", "--no-rebase", "--no-edit")
    text = (bo.project / FILE).read_text()
    assert [word in text for word in ("pytest", "tox", "notes", "mine")] == [1, 1, 0, 0]
    assert [each["content"] for each in bo.offered()] == ["No pytest."]


def test_a_teammates_change_to_my_guard_waits_for_my_answer(team):
    ann, _ = team
    rule_id = guarded_rule(ann, NO_PYTEST)
    ann.publish()
    path = ann.project / FILE
    path.write_text(path.read_text().replace("pytest", "tox"))
    assert not ann("apply", "--dry-run")["files"]
    ann("inbox", "--decline", ann.offered()[0]["id"])
    ann("apply", "--yes")
    assert "pytest" in path.read_text()
    ann("rules", "--revoke", rule_id), ann("apply", "--yes")
    assert "pytest" not in path.read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", "merge conflict"),
        ('{"schema": "sca-py/team_guards/v9"}', "Upgrade sca"),
        (
            '{"rule": "abcdef0", "text": "A", "guard": {"finish": true, "action": "deny"}}',
            "never end",
        ),
        ('{"rule": "abcdef0", "text": "A\\u200bB", "guard": {"runs": ["a"]}}', "cannot be seen"),
        (
            '{"rule": "abcdef0", "text": "A", "folder": "../x", "guard": {"runs": ["a"]}}',
            "not a folder",
        ),
        ("[", "not JSON"),
    ],
)
def test_a_bad_line_is_reported_and_the_file_left_alone(team, line, cause):
    ann, bo = team
    guarded_rule(ann, NO_PYTEST)
    hand_over(ann, bo)
    bo("inbox", "--accept", bo.offered()[0]["id"])
    text = f"{(bo.project / FILE).read_text()}{line}\n"
    (bo.project / FILE).write_text(text)
    [warning] = bo("inbox")["warnings"]
    assert "line 3" in warning and cause in warning
    guarded_rule(bo, {"runs": ["tox"]}, "No tox."), bo("apply", "--yes")
    assert len(bo("guard", "ls")["guards"]) == 2 and (bo.project / FILE).read_text() == text

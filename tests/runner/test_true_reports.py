"""What sca reports has been checked, a flag is obeyed or refused, and odd input is named."""

import json
import os

import pytest

from tests.support.guards import NO_PYTEST, Hook, add_rule, guarded_rule, repository
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected


def test_hooks_that_a_project_turns_off_are_not_working(sca):
    Hook(sca)
    (sca.project / ".claude").mkdir()
    (sca.project / ".claude/settings.local.json").write_text('{"disableAllHooks": true}')
    for folder, works in ((sca.home / "bin", True), (sca.project, False)):
        [status] = sca("hooks", "status", "--host", "claude", cwd=folder)["hooks"]
        assert status["working"] == works == ("working" in status["detail"])


def test_every_report_says_that_guards_are_dead_without_hooks(sca):
    guarded_rule(sca, NO_PYTEST)
    Hook(sca)
    commands = (["stats"], ["status"], ["guard", "ls", "--all"])
    assert not any(sca(*command)["warnings"] for command in commands)
    sca("hooks", "uninstall", "--yes")
    assert all("hooks install" in sca(*command)["warnings"][0] for command in commands)


def test_a_guard_that_a_revocation_ended_is_named_and_can_be_restored(sca):
    rule_id = guarded_rule(sca, NO_PYTEST, "Use make")
    sca("rules", "--revoke", rule_id)
    assert "guard set" in sca("rules", "--add", "Use make", cwd=sca.project)["warnings"][0]
    assert sca("guard", "set", rule_id)["guard"] == NO_PYTEST


def test_a_merge_keeps_both_demands(sca):
    for rule in ("Keep money in cents", "Keep money in cents", "Never round early") * 2:
        corrected(Claude, sca.project, rule).save()
    sca.drain()
    terminal = Terminal("inbox", cwd=sca.project)
    terminal.see("1 of 2").press("s").see("2 of 2").press("m").see("which lesson").press("1")
    terminal.see("last one").press("\n").finish()
    [lesson] = sca("inbox")["lessons"]
    content = sca("review", lesson["id"])["candidate"]["content"]
    assert (lesson["sessions"], content) == (6, "Keep money in cents\nNever round early")


def test_the_inbox_stats_and_corrections_tell_what_there_is(sca):
    for _ in range(2):
        Claude(sca.project).talk("Add a total.", "Remember, open drafts only").save()
    assert sca("inbox")["unread_sessions"] == 2
    record_id = sca.recap()["candidates"][0]["record_id"]
    assert len(sca("corrections", "DRAFTS")["corrections"]) == 2
    assert sca("corrections", "total")["corrections"] == []
    sca.accept(record_id, "--scope", "local")
    [rule] = sca("stats")["rules"]
    assert rule["applied"] and f"{rule['sessions_needed']} more" in rule["verdict"]
    assert sca("inbox")["unread_sessions"] == 0


def test_a_workspace_that_cannot_be_obeyed_is_refused(sca, home):
    (repository(sca.project) / "api").mkdir()
    rule_id, other = add_rule(sca, "Use make"), repository(home / "blog")
    before = sca("rules", "--all")
    sca.error("rules", "--add", "Be brief", "--workspace", sca.project / "api")
    sca.error("rules", "--add", "Be brief", "--all", exit=3)
    sca.error("rules", "--edit", rule_id, "--title", "Make", "--workspace", other)
    sca.error("rules", "--revoke", rule_id, "--workspace", other)
    assert sca("rules", "--all") == before


def test_hooks_install_respects_a_read_only_file_and_a_lookalike_hook(sca, home):
    path = home / ".claude/settings.json"
    path.parent.mkdir()
    theirs = {"hooks": [{"type": "command", "command": "python -m runner.hook audit"}]}
    path.write_text(json.dumps({"hooks": {"PreToolUse": [theirs]}}))
    path.chmod(0o444)
    assert sca.error("hooks", "install", "--yes")["code"] == "file_read_only"
    path.chmod(0o644)
    for command in ("install", "uninstall"):
        sca("hooks", command, "--yes")
        assert json.loads(path.read_text())["hooks"]["PreToolUse"][0] == theirs


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("shop/CLAUDE.md", "apply --yes --file CLAUDE.md"),
        (".claude/settings.json", "hooks install --yes"),
        (".claude/skills/session-correction-analysis/SKILL.md", "skill install"),
        (".session-correction-analysis/config.toml", "drain"),
        (".session-correction-analysis/routes.md", "routes"),
        ("shop/in", "guard test --file in"),
        ("shop/in", "stats --html in"),
    ],
)
def test_a_named_pipe_is_refused(sca, home, name, command):
    add_rule(sca, "Use make")
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(home / name)
    assert "not a regular file" in sca.error(*command.split(), cwd=sca.project)["message"]


@pytest.mark.parametrize("setting", ["max_bytes", "max_tokens", "limit", "since", "max_cost"])
def test_a_huge_number_is_taken_or_refused(sca, home, setting):
    corrected(Claude, sca.project).save()
    (home / ".claude/settings.json").write_text('{"cleanupPeriodDays": -%s}' % ("9" * 17))
    sca.configure(f'{setting} = "{"9" * 400}"')
    for command in (["drain", "--dry-run"], ["doctor"], ["status"]):
        assert "internal_error" not in sca.raw(*command)[1]

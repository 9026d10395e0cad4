"""`sca setup` and `sca uninstall`, with a stand-in for cron."""

import pytest

from tests.support.guards import NO_PYTEST, guarded_rule, repository
from tests.support.harness import snapshot
from tests.support.pi import Pi
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected

SETUP = ("setup", "--backend", "cron")


@pytest.fixture
def machine(sca, home):
    """A home with one agent, two sessions and a crontab. Returns what sca must leave as it was."""
    sca.install_hosts("claude")
    sca.install_crontab("0 1 * * * backup\n")
    repository(sca.project)
    for _ in range(2):
        Claude(sca.project).talk("Add a discount.", "Remember, open drafts").save()
    (home / ".claude/settings.json").write_text('{\n\t"model": "opus"\n}\n')
    return lambda: (snapshot(home / ".claude"), (home / "crontab").read_text())


def test_setup_ends_with_a_rule_the_hooks_and_a_job_and_uninstall_undoes_it(sca, machine):
    before = machine()
    assert "Start with `sca setup`" in sca.raw()[1]
    terminal = Terminal(*SETUP, cwd=sca.project, rows=200)
    terminal.see("1 call").see("spend that quota?")
    assert not sca.calls()
    terminal.press("y").see("Decide on the lessons now?").press("y").see("said in 2").press("aq")
    for question, key in (
        ("Write this?", "y"),
        ("Ask a model", "n"),
        ("the hooks?", "y"),
        ("nightly job?", "y"),
    ):
        terminal.see(question).press(key)
    assert terminal.finish() == 0
    assert "open drafts" in (sca.project / "CLAUDE.md").read_text()
    assert sca("hooks", "status")["hooks"][0]["working"] and sca("schedule", "status")["active"]
    again = sca(*SETUP, "--yes")
    assert {each["outcome"] for each in again["steps"]} == {"nothing to do"} and len(
        sca.calls()
    ) == 1

    sca("skill", "install", "--host", "claude")
    assert sca.error("uninstall")["code"] == "confirmation_required"
    assert len(sca("uninstall", "--yes")["removed"]) == 3 and machine() == before
    assert sca("rules")["rules"] and "open drafts" in (sca.project / "CLAUDE.md").read_text()


def test_without_a_yes_nothing_is_sent_or_installed(sca, machine):
    before = snapshot(sca.home, skip=())
    assert sca.error(*SETUP)["code"] == "confirmation_required"
    outcomes = {e["step"]: e["outcome"] for e in sca(*SETUP, "--dry-run")["steps"]}
    assert outcomes == {"hosts": "nothing to do"} | dict.fromkeys(
        ("recap", "hooks", "schedule"), "planned"
    )
    assert snapshot(sca.home, skip=()) == before


def test_a_step_that_fails_stops_no_other_and_other_agents_are_found(sca, machine):
    corrected(Pi, sca.project).save()
    sca.configure("[claude]\nmodel = 'opus'\n")
    sca.script({"say": "Prose."})
    result = sca(*SETUP, "--yes", "--no-schedule", exit=2)
    assert [each["outcome"] for each in result["steps"]] == ["done", "failed", "done"]
    assert (sca.home / ".pi/agent/extensions/sca.js").exists()


def test_uninstall_can_take_the_rules_and_the_data_too(sca, machine):
    (sca.project / "CLAUDE.md").write_text("# Mine\n")
    (sca.home / ".codex").mkdir()
    guarded_rule(sca, NO_PYTEST), sca("apply", "--yes", cwd=sca.project)
    assert (sca.project / "AGENTS.md").exists() and (sca.project / ".sca").exists()
    (sca.root / "notes.txt").write_text("Not sca's")
    sca("uninstall", "--yes", "--remove-rules", "--delete-data")
    assert (sca.project / "CLAUDE.md").read_text() == "# Mine\n"
    assert sorted(path.name for path in sca.project.iterdir()) == [".git", "CLAUDE.md"]
    assert [path.name for path in sca.root.iterdir()] == ["notes.txt"]

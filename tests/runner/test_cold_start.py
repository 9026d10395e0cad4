"""Other tests fork sca with every module loaded. Here each command must import what it needs."""

import pytest

from runner.commands.menu import COMMANDS
from tests.support.agent import answer
from tests.support.guards import Hook, repository
from tests.support.transcripts import Claude, Codex, corrected


@pytest.fixture(autouse=True)
def cold(sca):
    sca.cold = True


@pytest.mark.parametrize("command", {module: name for name, module in COMMANDS.items()}.values())
def test_each_module_of_commands_loads_by_itself(sca, command):
    """An import cycle may show only when one particular module is loaded first."""
    status, stdout, _ = sca.raw(command, "--help")
    assert status == 0 and f"sca {command}" in stdout


def test_from_a_drain_to_an_applied_rule(sca):
    sca.install_hosts()
    corrected(Claude, sca.project).save()
    corrected(Codex, sca.project).save()
    assert sca("drain")["completed"] == 2
    (lesson,) = sca("inbox", "--all")["lessons"]
    rule_id = sca.accept(lesson["record_id"], candidate=lesson["candidate_id"])
    sca("apply", "--yes", "--file", "AGENTS.md", cwd=sca.project)
    assert "Keep money" in (sca.project / "AGENTS.md").read_text()
    for command in (["rules", "--all"], ["stats"]):
        assert [rule["rule_id"] for rule in sca(*command)["rules"]] == [rule_id]
    assert sca("status")["queue"]["completed"] == 2
    assert sca("hooks", "install", "--yes")["written"]
    (sca.home / "guard.json").write_text('{"runs": ["pytest"], "edits": ["*.sql"]}')
    assert sca("guard", "set", rule_id, "--file", sca.home / "guard.json")["description"]
    assert sca("doctor")["checks"]


def test_from_a_transcript_to_a_forgotten_record(sca):
    session = corrected(Claude, sca.project)
    assert sca("inspect", session.save())["sessions"][0]["host"] == "claude"
    record_id = sca.register(session)
    run_id, packet = sca.prepare(record_id)
    assert sca.ingest(record_id, run_id, answer(packet))["new_candidate_ids"] == ["learning-001"]
    assert sca("validate", "--all")["problems"] == []
    sca("forget", record_id, "--yes")
    assert sca.error("review", record_id)["code"] == "record_not_found"


def test_from_setup_to_uninstall(sca):
    sca.install_hosts("claude")
    repository(sca.project, "git@example.test:dev/shop.git")
    (sca.project / "CLAUDE.md").write_text("Run the tests with make test.\n")
    corrected(Claude, sca.project).save(), corrected(Claude, sca.project).save()
    steps = sca("setup", "--yes", "--no-schedule", cwd=sca.project)["steps"]
    assert [each["outcome"] for each in steps[1:]] == ["done"] * 3
    assert "Use make." in Hook(sca).answer("sca rule: Use make.")
    sca("export", "--out", "rules.jsonl")
    assert sca("import", "rules.jsonl", "--yes", "--data-root", "other")["changes"]
    assert sca("uninstall", "--yes")["removed"]

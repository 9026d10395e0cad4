"""What `doctor`, `status` and `rules` say about the instruction files."""

from tests.support.publishing import RULE, apply
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected


def waiting(sca, cwd):
    return [each["command"] for each in sca("status", cwd=cwd)["waiting_for_apply"]]


def test_status_says_where_something_waits_for_apply(sca, home, rule_id):
    elsewhere = [f"sca apply --workspace {sca.project}"]
    assert (waiting(sca, sca.project), waiting(sca, home)) == (["sca apply"], elsewhere)
    assert Terminal("status", cwd=sca.project).see("Run `sca apply`").finish() == 0
    apply(sca)
    assert (waiting(sca, sca.project), waiting(sca, home)) == ([], [])
    sca("rules", "--revoke", rule_id)
    assert waiting(sca, home) == elsewhere
    apply(sca)
    sca.accept(sca.analysed(corrected(Claude, sca.project, "Be brief")), "--scope", "user")
    assert waiting(sca, sca.project) == ["sca apply --scope user"]


def test_status_counts_a_rule_that_was_edited_in_the_file(sca, rule_id):
    apply(sca)
    agents = sca.project / "AGENTS.md"
    agents.write_text(agents.read_text().replace(RULE, "- Mine"))
    assert waiting(sca, sca.project) == ["sca apply"]


def test_rules_lists_a_teammates_rules_apart(sca, home, rule_id):
    apply(sca)
    theirs = ("--data-root", home / "theirs")
    sca("rules", "--add", "Write dates in ISO form", *theirs, cwd=sca.project)
    apply(sca, *theirs)
    listed = sca("rules", cwd=sca.project)
    assert [each["rule_id"] for each in listed["rules"]] == [rule_id]
    assert [each["content"] for each in listed["teammates_rules"]] == ["Write dates in ISO form"]
    assert Terminal("rules", cwd=sca.project).see("teammates'").see("ISO form").finish() == 0
    assert apply(sca)["files"] == []


def test_doctor_says_whether_each_host_loads_each_rule(sca, rule_id):
    def checks():
        found = {each["name"]: each for each in sca("doctor", cwd=sca.project)["checks"]}
        return [found[f"{host} rules"] for host in ("claude", "codex")]

    sca.install_hosts()
    assert all(each["status"] == "warn" and rule_id in each["detail"] for each in checks())
    apply(sca)
    assert all(each["status"] == "ok" and "1 of 1" in each["detail"] for each in checks())
    (sca.project / "CLAUDE.local.md").write_text("Mine")
    assert [each["status"] for each in checks()] == ["warn", "ok"]
    apply(sca)
    sca.accept(sca.analysed(corrected(Claude, sca.project, "Be brief")), "--scope", "user")
    assert all("1 of 2" in each["detail"] and "--scope user" in each["detail"] for each in checks())
    apply(sca, "--scope", "user")
    assert [each["status"] for each in checks()] == ["ok", "ok"]
    sca("rules", "--edit", rule_id, "--scope", "project", "--content-file", "-", stdin=b"Use cents")
    assert "apply" in [each["name"] for each in sca("doctor", cwd=sca.project)["checks"]]

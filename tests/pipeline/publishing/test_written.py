"""A rule that the user's own instructions already demand is tracked, and not written twice."""

import pytest

from tests.support.guards import NO_PYTEST, guard_file, repository, worktree
from tests.support.publishing import RULE, apply, holders
from tests.support.transcripts import Claude, corrected

TEXT = RULE.removeprefix("- ")
LINE = f"{TEXT}, always.\n"


@pytest.fixture(autouse=True)
def both_hosts(home):
    (home / ".codex").mkdir()


def recapped(sca, name="AGENTS.md"):
    """The record of a lesson that a recap has found on line 3 of this file."""
    (sca.project / name).write_text(f"# Shop\n\n{LINE}")
    for _ in range(2):
        Claude(sca.project).talk("Add a total.", f"Remember, {TEXT}").save()
    return sca.recap()["candidates"][0]["record_id"]


def test_it_is_left_out_while_its_line_is_loaded_and_written_once_that_is_gone(sca):
    rule_id, agents = sca.accept(recapped(sca)), sca.project / "AGENTS.md"
    sca("guard", "set", rule_id, "--file", guard_file(sca, NO_PYTEST))
    assert sca("stats")["rules"][0]["applied"]
    assert sca("rules", "--all")["rules"][0]["written"]["line"] == 3
    result = apply(sca)
    assert (result["files"], result["rule_ids"], result["warnings"]) == ([], [rule_id], [])
    where = {"rule_id": rule_id, "title": TEXT, "path": str(agents), "line": 3, "missed_by": []}
    assert result["already_written"] == [where]
    shown = sca.raw("apply", "--text", cwd=sca.project)[1]
    assert f"AGENTS.md:3 says it: {TEXT}" in shown

    sca("rules", "--add", "Be brief", cwd=sca.project)
    agents.write_bytes(f"\ufeff* **{LINE.strip()}**\r\n".encode())
    assert apply(sca)["already_written"] == [where | {"line": 1}]
    assert holders(sca.project) == []

    agents.write_text(agents.read_text().partition("\n")[2])
    assert sca("status", cwd=sca.project)["waiting_for_apply"]
    assert (apply(sca)["waiting"], holders(sca.project)) == ([], ["AGENTS.md"])

    agents.write_text(LINE + agents.read_text())
    assert (apply(sca)["waiting"], holders(sca.project)) == ([], [])


def test_a_host_that_does_not_load_the_line_gets_the_rule(sca):
    def statuses():
        found = {each["name"]: each["status"] for each in sca("doctor", cwd=sca.project)["checks"]}
        return [found["claude rules"], found["codex rules"]]

    sca.install_hosts()
    sca.accept(recapped(sca, "CLAUDE.md"))
    assert statuses() == ["ok", "warn"]
    assert apply(sca)["already_written"][0]["missed_by"] == ["Codex"]
    assert (holders(sca.project), statuses()) == (["AGENTS.md"], ["ok", "ok"])


def test_the_line_counts_in_every_checkout_that_has_it(sca, home):
    repository(sca.project)
    sca.accept(recapped(sca))
    other = worktree(sca.project, home / "other")
    assert apply(sca, "--dry-run", cwd=other)["files"]
    (other / "AGENTS.md").write_text(LINE)
    assert apply(sca, cwd=other)["files"] == []


@pytest.mark.parametrize("when", ["before adoption", "after adoption"])
def test_new_wording_is_written(sca, home, when):
    record_id = recapped(sca)
    (home / "new.md").write_text(f"{TEXT}, and round down")
    if when == "before adoption":
        sca.review(record_id, "edit_content", "--content-file", home / "new.md")
    rule_id = sca.accept(record_id)
    if when == "after adoption":
        sca("rules", "--edit", rule_id, "--title", "Cents")
        assert apply(sca)["files"] == []
        sca("rules", "--edit", rule_id, "--content-file", home / "new.md")
    assert (apply(sca)["already_written"], holders(sca.project)) == ([], ["AGENTS.md"])


def test_it_holds_whichever_candidate_of_the_lesson_is_adopted(sca):
    recapped(sca)
    sca.accept(sca.analysed(corrected(Claude, sca.project, TEXT)))
    assert apply(sca)["files"] == []

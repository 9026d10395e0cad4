"""A rule that the user edits or deletes in the file."""

import pytest

from tests.support.publishing import RULE, apply
from tests.support.terminal import Terminal

MINE = "- Keep money in pence"


@pytest.fixture
def agents(sca, rule_id):
    apply(sca)
    return sca.project / "AGENTS.md"


def edit(path):
    path.write_text(path.read_text().replace(RULE, MINE))


def delete(path):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if RULE not in line))


def answer(sca, *answers):
    terminal = Terminal("apply", cwd=sca.project)
    for question, key in answers:
        terminal.see(question).press(f"{key}\n")
    assert terminal.finish() == 0
    return sca("rules", "--all")["rules"][0]


@pytest.mark.parametrize(("change", "kind"), [(edit, "edited"), (delete, "deleted")])
def test_with_no_one_to_ask_the_change_stays_and_waits(sca, agents, rule_id, change, kind):
    written = agents.read_text()
    change(agents)
    theirs = agents.read_text()
    for result in (apply(sca), sca("apply", cwd=sca.project), apply(sca)):
        [waiting] = result["waiting"]
        assert (waiting["rule_id"], waiting["change"]) == (rule_id, kind)
    assert agents.read_text() == theirs
    assert apply(sca, "--restore")["waiting"] == [] and agents.read_text() == written


def test_the_users_wording_becomes_the_next_version_in_every_file(sca, agents):
    claude = sca.project / "CLAUDE.md"
    claude.write_text("Mine\n")
    apply(sca)
    agents.write_text(agents.read_text().replace(RULE, f"{MINE}\n  Except: in reports"))
    rule = answer(sca, ("take your wording", "t"), ("Write this?", "y"))
    assert (rule["version"], rule["content"], rule["exceptions"]) == (2, MINE[2:], "in reports")
    assert MINE in claude.read_text() and MINE in agents.read_text()
    assert (apply(sca)["files"], apply(sca)["waiting"]) == ([], [])


def test_an_edited_rule_can_be_revoked_and_leaves_the_file(sca, agents):
    edit(agents)
    assert answer(sca, ("revoke it", "r"), ("Write this?", "y"))["status"] == "revoked"
    assert agents.read_text() == ""


def test_a_deleted_rule_can_be_left_put_back_or_revoked(sca, agents):
    delete(agents)
    assert answer(sca, ("was deleted", ""))["status"] == "active"
    answer(sca, ("put it back", "p"), ("Write this?", "y"))
    assert RULE in agents.read_text()
    delete(agents)
    assert answer(sca, ("revoke it", "r"))["status"] == "revoked"


def test_a_wording_that_is_refused_changes_nothing(sca, agents):
    agents.write_text(agents.read_text().replace(RULE, "-"))
    assert answer(sca, ("take your wording", "t"))["version"] == 1


def test_another_checkouts_older_block_is_no_deletion(sca, home, agents):
    delete(agents)
    other = home / "other.md"
    other.write_text(agents.read_text())
    assert apply(sca, "--file", other)["waiting"] == [] and RULE in other.read_text()


def test_a_file_that_lost_its_whole_block_gets_it_again(sca, agents):
    agents.write_text("As committed\n")
    assert apply(sca)["waiting"] == [] and RULE in agents.read_text()

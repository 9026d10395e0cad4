"""`apply` and `skill install` with several hosts turned on: few files, and nothing hidden."""

from pathlib import Path

import pytest

from hosts.registry import HOSTS
from tests.support.mixes import EVERY_HOST, MIXES, add_rule, turn_on
from tests.support.publishing import RULE, Layout, apply, canaries

SKILL = "skills/session-correction-analysis"


def sent_by(name, folder):
    return " ".join(each.text for each in HOSTS[name].instructions().in_effect(folder))


def names_of(result):
    return [Path(each["path"]).name for each in result["files"]]


@pytest.mark.parametrize("mix", MIXES)
def test_the_fewest_files_reach_every_host_and_hide_nothing(sca, mix):
    names, layout = MIXES[mix]
    turn_on(sca, names)
    layout.make(sca.project)
    starts = [(name, at) for name in names.split() for at in (sca.project, sca.project / "api")]
    before = [canaries(sent_by(*start)) for start in starts]
    add_rule(sca, layout.scope)
    result = apply(sca, "--scope", layout.scope)
    expected = [str((sca.project / each).resolve()) for each in layout.holders]
    assert ([each["path"] for each in result["files"]], result["warnings"]) == (expected, [])
    for start, loaded in zip(starts, before, strict=True):
        assert RULE in sent_by(*start) and loaded <= canaries(sent_by(*start))


def test_a_host_whose_file_would_hide_another_is_named_with_a_way_out(sca):
    turn_on(sca, "codex pi opencode cursor")
    Layout({"CLAUDE.md": "*"}, []).make(sca.project)
    add_rule(sca)
    result = apply(sca)
    assert names_of(result) == ["CLAUDE.md"]
    assert {each["host"] for each in result["not_loaded"]} == {"codex"}
    for each in result["not_loaded"]:
        assert "CLAUDE.md from " in each["message"] and "a symlink to CLAUDE.md" in each["message"]
    (sca.project / "AGENTS.md").symlink_to("CLAUDE.md")
    assert apply(sca)["warnings"] == []


def test_a_file_from_before_a_host_was_turned_on_is_said_to_hide_the_users(sca):
    turn_on(sca, "claude codex")
    Layout({"CLAUDE.md": "*"}, []).make(sca.project)
    add_rule(sca)
    assert names_of(apply(sca)) == ["AGENTS.md", "CLAUDE.md"]
    turn_on(sca, "claude codex pi")
    [warning] = apply(sca)["warnings"]
    assert f"hides {sca.project / 'CLAUDE.md'} from pi" in warning


def test_a_folder_that_gemini_does_not_trust_is_named(sca, home):
    turn_on(sca, "gemini")
    (home / ".gemini/trustedFolders.json").unlink()
    add_rule(sca)
    assert "does not trust this folder" in apply(sca)["not_loaded"][0]["message"]


def test_rules_and_the_skill_follow_a_moved_home(sca, home, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(home / "opencode"))
    monkeypatch.setenv("COPILOT_HOME", str(home / "copilot"))
    turn_on(sca, "opencode copilot")
    add_rule(sca, "user")
    written = [each["path"] for each in apply(sca, "--scope", "user")["files"]]
    assert written == [f"{home}/copilot/copilot-instructions.md", f"{home}/opencode/AGENTS.md"]
    assert f"{home}/copilot/{SKILL}" in sca("skill", "install")["paths"]


@pytest.mark.parametrize(
    ("header", "is_loaded"),
    [("applyTo: '**'", True), ("applyTo: '*.ts'", False), ("applyTo: '*'", True)],
)
def test_copilot_loads_an_instructions_file_only_if_it_applies_everywhere(sca, header, is_loaded):
    Layout({".github/instructions/a.instructions.md": "Mine"}, []).make(sca.project)
    path = sca.project / ".github/instructions/a.instructions.md"
    path.write_text(f"---\n{header}\n---\nMine\n")
    assert ("Mine" in sent_by("copilot", sca.project)) == is_loaded


def test_cursor_has_no_file_for_user_wide_rules_and_that_is_said(sca):
    turn_on(sca, "gemini cursor")
    add_rule(sca, "user")
    result = apply(sca, "--scope", "user")
    [missed] = result["not_loaded"]
    assert names_of(result) == ["GEMINI.md"]
    assert missed["host"] == "cursor" and "into its settings" in missed["message"]


def homes_with_the_skill(home):
    found = home.glob(f"**/{SKILL}/SKILL.md")
    return sorted(str(path.parents[2].relative_to(home)) for path in found)


@pytest.mark.parametrize(
    ("names", "folders"),
    [
        (EVERY_HOST, [".agents", ".claude"]),
        ("codex pi copilot opencode gemini cursor", [".agents"]),
        ("claude opencode cursor", [".claude"]),
    ],
)
def test_the_skill_goes_to_the_fewest_folders_and_leaves_them_all(sca, home, names, folders):
    turn_on(sca, names)
    sca("skill", "install")
    assert homes_with_the_skill(home) == folders
    sca("skill", "uninstall")
    assert homes_with_the_skill(home) == []


def test_one_host_is_uninstalled_without_taking_the_skill_from_another(sca, home):
    turn_on(sca, "claude codex gemini opencode")
    sca("skill", "install")
    result = sca("skill", "uninstall", "--host", "gemini")
    assert (result["paths"], result["shared"]) == ([], [str(home / ".agents" / SKILL)])
    sca("skill", "uninstall", "--host", "claude")
    assert homes_with_the_skill(home) == [".agents"]


def test_a_copy_in_a_hosts_own_folder_is_renewed_and_another_tools_is_not_hidden(sca, home):
    turn_on(sca, "gemini")
    own = home / ".gemini" / SKILL / "SKILL.md"
    own.parent.mkdir(parents=True)
    own.write_text("Another tool's")
    assert sca.error("skill", "install")["code"] == "file_exists"
    sca("skill", "install", "--force")
    current = own.read_text()
    own.write_text(f"{current}An older step.")
    sca("skill", "install")
    assert (homes_with_the_skill(home), own.read_text()) == ([".gemini"], current)


def test_linked_skill_folders_get_one_copy(sca, home):
    (home / ".agents" / "skills").mkdir(parents=True)
    turn_on(sca, "claude codex")
    (home / ".claude" / "skills").symlink_to(home / ".agents" / "skills")
    assert len(sca("skill", "install")["paths"]) == 1
    assert len(sca("skill", "uninstall")["paths"]) == 1

"""Which files get a rule, and what `apply` says when a host cannot have it."""

import json
from dataclasses import dataclass

import pytest

from hosts.base.instructions import Loaded
from hosts.registry import HOSTS
from pipeline.publishing.apply import plan
from pipeline.publishing.selection import ApplyTarget
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from tests.support.agent import answer
from tests.support.publishing import FILLER, LAYOUTS, OWN_RULES, RULE, Layout, apply, holders
from tests.support.transcripts import Claude, corrected


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_rule_goes_to_the_fewest_files_that_both_hosts_load(sca, home, name):
    layout = LAYOUTS[name]
    layout.make(sca.project)
    (home / ".codex").mkdir(exist_ok=True)
    sca.accept(sca.analysed(corrected(Claude, sca.project)), "--scope", layout.scope)
    options = {"cwd": sca.project / layout.start}
    result = apply(sca, "--scope", layout.scope, **options)
    expected = [str((sca.project / each).resolve()) for each in layout.holders]
    assert ([each["path"] for each in result["files"]], result["warnings"]) == (expected, [])
    assert not apply(sca, "--scope", layout.scope, **options)["written"]


def test_a_packages_file_counts_wherever_apply_is_run(sca, rule_id):
    LAYOUTS["a package's file"].make(sca.project)
    apply(sca)
    assert holders(sca.project) == [OWN_RULES, "AGENTS.md"]
    (sca.project / "api" / "CLAUDE.md").unlink()
    apply(sca)
    assert holders(sca.project) == ["AGENTS.md"]


@pytest.mark.parametrize(("version", "more"), [("2.1.276", [OWN_RULES]), ("2.1.277", [])])
def test_an_old_claude_code_does_not_read_agents_md(sca, rule_id, version, more):
    sca.program("claude", f"echo '{version} (Claude Code)'")
    (sca.project / "AGENTS.md").write_text("Mine")
    apply(sca)
    assert holders(sca.project) == [*more, "AGENTS.md"]


def test_an_import_that_claude_code_will_ask_about_is_named(sca, rule_id):
    Layout({"AGENTS.md": "*", "CLAUDE.md": "@AGENTS.md"}, [], start="api").make(sca.project)
    [missed] = apply(sca, cwd=sca.project / "api")["not_loaded"]
    assert missed["host"] == "claude" and "allow the import" in missed["message"]
    assert holders(sca.project) == ["AGENTS.md"]


def test_codexs_cap_is_named_when_it_is_near_and_when_it_cuts_a_rule(sca, home, rule_id):
    (sca.project / "AGENTS.md").write_text("字" * 10_000)
    near = apply(sca)
    assert "32,768" in near["warnings"][0] and near["not_loaded"] == []
    (home / ".codex" / "config.toml").write_text("project_doc_max_bytes = 4000")
    [missed] = apply(sca)["not_loaded"]
    assert (missed["host"], missed["rule_ids"]) == ("codex", [rule_id])
    assert "4,000" in missed["message"] and "project_doc_max_bytes" in missed["message"]


def test_a_rule_never_pushes_the_users_text_past_the_cap(sca, rule_id):
    text = "<!-- sca:begin -->\n<!-- sca:end -->\n" + FILLER * 1487
    (sca.project / "AGENTS.md").write_text(text)
    assert [each["host"] for each in apply(sca)["not_loaded"]] == ["codex"]
    assert holders(sca.project) == [OWN_RULES]


@dataclass
class FirstOf:
    """A host that loads the first of its files that exists in the folder."""

    name: str
    names: tuple[str, ...]
    title = "Another host"

    def instructions(self):
        return self

    def loaded(self, folder, files):
        paths = files.existing(folder / name for name in self.names)
        return [Loaded(files.real(path), files.text(path)) for path in paths[:1]]

    def candidates(self, checkout, files):
        return [checkout / name for name in self.names]


def planned_for(sca, *hosts):
    planned = plan(Catalog(Root(sca.root)), ApplyTarget(sca.project, str(sca.project), hosts))
    return [edit.path.name for edit in planned.edits], [each.host for each in planned.not_loaded]


def test_any_set_of_hosts_is_reached_and_nothing_is_hidden_from_one(sca, rule_id):
    either, own = FirstOf("either", ("AGENTS.md", "CLAUDE.md")), FirstOf("own", ("OWN.md",))
    everyone = (HOSTS["claude"], HOSTS["codex"], either, own)
    assert planned_for(sca, *everyone) == (["AGENTS.md", "OWN.md"], [])
    (sca.project / "CLAUDE.md").write_text("Mine")
    assert planned_for(sca, HOSTS["claude"], either) == (["CLAUDE.md"], [])
    assert planned_for(sca, HOSTS["codex"], either) == (["CLAUDE.md"], ["codex"])


BAD_PATHS = ("requirements.txt", "../x.md", "/x.md", "~/x.md", ".git/x.md", "a" * 300 + ".md")


def test_a_person_cannot_name_a_file_that_is_not_for_instructions(sca):
    record_id = sca.analysed(corrected(Claude, sca.project))
    for path in BAD_PATHS:
        refused = sca.review(record_id, "edit_content", "--harness-path", path, exit=2)
        assert refused["error"]["code"] == "target_outside_project"


@pytest.mark.parametrize("path", [*BAD_PATHS[:2], "docs/AGENTS.md"])
def test_a_models_bad_path_is_dropped_before_anyone_sees_it(sca, path):
    record_id = sca.register(corrected(Claude, sca.project))
    run_id, packet = sca.prepare(record_id)
    submission = answer(packet)
    submission["candidates"][0]["target"] = {"kind": "harness", "scope": "project", "path": path}
    sca.ingest(record_id, run_id, submission)
    sca.accept(record_id)
    assert sca("rules")["rules"][0]["path"] == (None if path in BAD_PATHS else path)


def test_a_rule_follows_its_own_file_and_an_unusable_one_blocks_nothing(sca, home):
    record_id = sca.analysed(corrected(Claude, sca.project))
    (sca.project / "AGENTS.md").write_text("Mine")
    (sca.project / "out").symlink_to(home)
    (sca.project / "loop").symlink_to("loop")
    for path, holder, warning in (
        ("docs/AGENTS.md", "docs/AGENTS.md", "[]"),
        ("docs/notes.md", "docs/notes.md", "does not read"),
        ("out/x.md", "AGENTS.md", "not a Markdown file in the project"),
        ("loop/x.md", "AGENTS.md", "not a Markdown file in the project"),
        ("CLAUDE.local.md", "AGENTS.md", "would hide"),
        ("", "AGENTS.md", "[]"),
    ):
        sca.review(record_id, "edit_content", "--harness-path", path)
        sca.accept(record_id)
        assert warning in json.dumps(apply(sca)["warnings"])
        assert holders(sca.project) == [holder]


def test_a_file_that_a_revoked_rule_named_blocks_nothing(sca, rule_id):
    (sca.project / "old.md").write_bytes("规则".encode("gbk"))
    record_id = sca.analysed(corrected(Claude, sca.project, "Run make test"))
    sca.review(record_id, "edit_content", "--harness-path", "old.md")
    sca("rules", "--revoke", sca.accept(record_id))
    assert apply(sca)["rule_ids"] == [rule_id]
    assert RULE in (sca.project / "AGENTS.md").read_text()

"""`sca export` and `sca import`, between machines and from the Node tool."""

import random
import shutil
from itertools import permutations

import pytest

from pipeline.decisions import rules
from pipeline.decisions.changes import Request
from pipeline.exchange import export_file, importing
from pipeline.exchange.travelling import travelling
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import load_ledger
from pipeline.storage.records import Wording
from pipeline.storage.root import Root
from tests.support.forked import REPO
from tests.support.guards import NO_PYTEST, add_rule, guard_file, guarded_rule, repository
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected

REMOTE = "git@example.test:dev/shop.git"
NODE_STORE = REPO / "tests/data/node-store"


@pytest.fixture
def laptop(sca, home):
    """A second machine: another data root, with no clone yet."""
    repository(sca.project, REMOTE)
    return lambda *arguments, **options: sca(*arguments, "--data-root", home / "laptop", **options)


def send(giver, taker, path):
    giver("export", "--out", path)
    return [each["change"] for each in taker("import", path, "--yes")["changes"]]


def test_rules_guards_and_rejections_travel_and_wait_for_a_clone(sca, home, laptop):
    guarded_rule(sca, NO_PYTEST, "Use make test.")
    add_rule(sca, f"Notes are in {home}/notes.", "--scope", "local")
    add_rule(sca, "The key is ghp_" + "a1B2" * 9, "--scope", "local")
    sca.review(sca.analysed(corrected(Claude, sca.project, "Use floats")), "reject")
    path = home / "rules.jsonl"
    assert len(sca("export", "--out", path)["warnings"]) == 2
    assert not any(word in path.read_text() for word in (str(home), "ghp_", "not like that"))

    refused = laptop("import", path, exit=2)
    assert refused["error"]["code"] == "confirmation_required" and not laptop("rules")["rules"]
    assert sorted(send(sca, laptop, path)) == ["added", "rejected"]
    before = snapshot(home / "laptop")
    assert send(sca, laptop, path) == [] and snapshot(home / "laptop") == before
    assert send(laptop, sca, home / "back.jsonl") == []

    clone = repository(home / "clone", "https://example.test/dev/shop")
    laptop("apply", "--yes", cwd=clone)
    assert "Use make test." in (clone / "CLAUDE.md").read_text()
    assert len(laptop("guard", "ls", "--workspace", clone)["guards"]) == 1
    [rejected] = laptop("inbox", "--rejected")["rejected"]
    assert rejected["title"] == "Use floats" and len(laptop("rules", "--all")["rules"]) == 1


@pytest.mark.parametrize(("answer", "kept"), [("--accept", "Desktop"), ("--decline", "Laptop")])
def test_two_wordings_are_both_kept_until_the_person_chooses(sca, home, laptop, answer, kept):
    rule_id, path = add_rule(sca, "First"), home / "rules.jsonl"
    send(sca, laptop, path)
    for machine, text in ((sca, b"Desktop"), (laptop, b"Laptop")):
        machine("rules", "--edit", rule_id, "--content-file", "-", stdin=text)
    assert send(sca, laptop, path) == send(laptop, sca, path) == ["conflict"]
    [rival] = sca("inbox")["suggestions"]
    assert (rival["content"], rival["wording"]["content"]) == ("Laptop", "Desktop")
    sca("inbox", answer, rival["id"])
    send(sca, laptop, path)
    assert laptop("rules")["rules"][0]["content"] == kept and not laptop("inbox")["suggestions"]


def random_change(catalog, project, chance):
    known = load_ledger(catalog).body.rules
    rule, text = chance.choice(known) if known else None, f"Text {chance.randrange(6)}"
    step = chance.choice(["add", "edit", "edit", "revoke", "guard", "off"]) if rule else "add"
    if step == "add" or rule.status == "revoked":
        wording = Wording(title=text, content=text, scope=chance.choice(["project", "user"]))
        rules.add(catalog, project, rule.wording if step != "add" else wording, Request())
    elif step == "edit":
        edits = chance.choice([{"content": text}, {"scope": chance.choice(["user", "project"])}])
        rules.edit(catalog, rule.rule_id, edits, Request(), project)
    elif step == "revoke":
        rules.revoke(catalog, rule.rule_id, Request())
    else:
        guard = Guard(runs=[text]) if step == "guard" else None
        rules.set_guard(catalog, rule.rule_id, guard, Request())


@pytest.mark.parametrize("seed", range(12))
def test_three_machines_agree_after_a_full_exchange(home, seed):
    chance, project = random.Random(seed), str(repository(home / "shop", REMOTE))
    roots = [Root(home / name) for name in "abc"]

    def export(root):
        catalog, path = Catalog(root), home / f"{root.path.name}.jsonl"
        own = importing.own_rules(catalog, load_ledger(catalog)).values()
        path.write_text(export_file.export_text(map(travelling, own)))
        return importing.Incoming(export_file.read_export(path))

    def take(root, incoming):
        if changes := importing.preview(Catalog(root), incoming):
            importing.take_in(Catalog(root), incoming, changes)
        return changes

    for _ in range(40):
        one, other = chance.sample(roots, 2)
        if chance.random() < 0.35:
            take(one, export(other))
        else:
            random_change(Catalog(one), project, chance)
    exports = list(map(export, roots))
    for root in roots:
        for incoming in chance.sample(exports, 3):
            take(root, incoming)

    def seen_by_the_user(root):
        own = load_ledger(Catalog(root)).body.rules
        return {e.rule_id: (e.status, e.wording, e.guard, e.rival_wordings) for e in own}

    for one, other in permutations(roots, 2):
        assert seen_by_the_user(one) == seen_by_the_user(other) and not take(one, export(other))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("export/v1", "export/v2", "newer sca"),
        ('"rules": 2', '"rules": 3', "ends after 2"),
        ('"rules": 2', '"rules": Infinity', "whole number"),
        ('"content":"Two"', '"content":"Two","path":"../x.md"', "not a Markdown file"),
        ('"content":"Two"', '"content":"Two","folder":"/etc"', "not a folder"),
        ('"content":"Two"', '"content":"ghp_' + "a1B2" * 9 + '"', "secret"),
        ('"content":"Two"', '"content":', "line"),
        ('["pytest"]', '["a | b"]', "more than one"),
    ],
)
def test_a_bad_import_is_refused_whole(sca, home, laptop, old, new, cause):
    guarded_rule(sca, NO_PYTEST, "One"), add_rule(sca, "Two")
    path = home / "rules.jsonl"
    sca("export", "--out", path)
    path.write_text(path.read_text().replace(old, new))
    error = laptop("import", path, "--yes", exit=2)["error"]
    assert error["code"] == "import_invalid" and cause in error["message"]
    assert not (home / "laptop/accepted_rules.md").exists()
    assert sca.error("export", "--out", guard_file(sca, {}))["code"] == "file_exists"


def test_a_store_of_the_node_tool_is_imported_and_left_unchanged(sca, home, laptop):
    shutil.copytree(NODE_STORE, sca.root)
    for path in sca.root.rglob("*.md"):
        path.write_text(path.read_text().replace("/home/dev/shop", str(sca.project)))
    before = snapshot(sca.root, skip=())
    assert f"sca import {sca.root}" in sca.raw("doctor", "--data-root", home / "laptop")[1]
    assert "--data-root" in sca.error("import", sca.root, "--yes")["next_step"]

    result = laptop("import", sca.root, "--yes")
    assert [e["change"] for e in result["changes"]] == ["added", "added", "revoked", "undecided"]
    assert result["left_out"] == ["1 session record", "1 rejected candidate"]
    assert not laptop("import", sca.root)["changes"] and snapshot(sca.root, skip=()) == before
    [waiting] = laptop("inbox")["suggestions"]
    laptop("inbox", "--accept", waiting["id"])
    laptop("apply", "--yes", cwd=sca.project)
    written = "".join(path.read_text() for path in sca.project.glob("*.md"))
    assert "integer cents" in written and "不要修改" in written and "tabs" not in written
    assert not laptop("import", sca.root)["changes"] and not laptop("inbox")["suggestions"]

"""Stored files as people edit, damage and keep them."""

import shutil

import pytest

from tests.support.forked import REPO
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected


@pytest.fixture
def record_id(sca):
    return sca.analysed(corrected(Claude, sca.project))


def test_files_that_an_editor_saved_again_read_the_same(sca, record_id):
    sca.accept(record_id)
    views = (
        ("review", record_id, "--candidate", "learning-001", "--full"),
        ("rules",),
        ("validate", "--all"),
    )
    before = [sca(*view) for view in views]
    for path in sca.root.rglob("*.md"):
        text = "\ufeff" + path.read_text().replace("\n", "\n\n").rstrip()
        path.write_bytes(text.replace("\n", "\r\n").encode())
    assert [sca(*view) for view in views] == before


def test_notes_and_edits_to_the_summary_are_never_lost(sca, record_id):
    path = sca.file(record_id, "learning_candidates.md")
    path.write_text(
        path.read_text().replace("- Status:", "Ask the team.\n- Status:") + "\n我的笔记\n"
    )
    assert sca("validate", record_id, exit=1)["problems"][0]["code"] == "summary_edited"
    sca.review(record_id, "approve")
    sca.review(record_id, "revoke")
    assert path.read_text().count("Ask the team.") == path.read_text().count("我的笔记") == 1
    sca("validate", record_id)


def test_a_rule_edited_in_the_data_block_loses_its_approval(sca, record_id):
    sca.review(record_id, "approve")
    path = sca.file(record_id, "learning_candidates.md")
    path.write_text(path.read_text().replace('"content":"Keep', '"content":"Never keep'))
    assert (
        sca.error("adopt", record_id, "--candidate", "learning-001")["code"] == "approval_missing"
    )


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("---\n", "", "record_damaged"),
        ("attempts: 0", "attempts: [", "record_damaged"),
        ("attempts: 0", "a: &x [1]\nattempts: *x", "record_damaged"),
        ("attempts: 0", "attempts: " + "[" * 30_000 + "]" * 30_000, "record_damaged"),
        ("source: claude", "source: codex", "record_damaged"),
        ("revision: 1", "revision: 7", "record_damaged"),
        ('"receipts": [', '"receipts": ', "record_damaged"),
        ("pending_commit: null", "pending_commit: abc", "commit_unverified"),
        ("analyze/v3", "analyze/v9", "schema_newer"),
        ("sca-py/analyze/v3", "session-correction-analysis/analyze/v1", "schema_foreign"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_record_is_reported_and_left_while_others_work(sca, record_id, old, new, code):
    path = sca.file(record_id)
    path.write_text(path.read_text().replace(old, new, 1))
    before = snapshot(path.parent)
    corrected(Claude, sca.project).save()
    result = sca.drain()
    assert (result["completed"], [each["code"] for each in result["skipped"]]) == (1, [code])
    assert sca.review(record_id, "approve", exit=2)["error"]["code"] == code
    assert sca("inbox")["unreadable_records"] == 1
    [problem] = sca("validate", "--all", exit=1)["problems"]
    assert (problem["record_id"], problem["code"]) == (record_id, code)
    assert snapshot(path.parent) == before


def test_the_checker_notices_a_quote_that_is_not_in_its_evidence(sca, record_id):
    path = sca.file(record_id)
    path.write_text(path.read_text().replace('"quote":"No,', '"quote":"Yes,'))
    assert sca("validate", record_id, exit=1)["problems"][0]["code"] == "record_inconsistent"


def test_a_damaged_ledger_blocks_rules_but_not_the_drain(sca, record_id):
    sca.accept(record_id)
    ledger = sca.root / "accepted_rules.md"
    damaged = ledger.read_bytes()[:-40]
    ledger.write_bytes(damaged)
    for command in (
        ("rules",),
        ("apply", "--yes"),
        ("adopt", record_id, "--candidate", "learning-001"),
    ):
        assert sca.error(*command, cwd=sca.project)["code"] == "ledger_damaged"
    corrected(Claude, sca.project).save()
    assert sca.drain()["completed"] == 1
    assert ledger.read_bytes() == damaged


def test_deleting_or_corrupting_runtime_changes_no_result(sca, record_id):
    before = sca("inbox"), sca("stats"), snapshot(sca.root)
    cache = sca.root / "runtime" / "catalog.cache"
    cache.write_bytes(cache.read_bytes().replace(b"Keep money", b"Lose money"))
    assert (sca("inbox"), sca("stats")) == before[:2]
    shutil.rmtree(sca.root / "runtime")
    assert sca.drain()["model_calls"] == 0
    assert (sca("inbox"), sca("stats"), snapshot(sca.root)) == before


def test_a_record_removed_by_hand_breaks_nothing_else(sca, record_id):
    other = sca.analysed(corrected(Claude, sca.project))
    shutil.rmtree(sca.file(record_id).parent)
    assert [lesson["record_id"] for lesson in sca("inbox")["lessons"]] == [other]
    sca("validate", "--all")


def test_a_root_in_format_2_opens_whole(sca):
    """The files in tests/data/root-v2 must never be regenerated."""
    shutil.copytree(REPO / "tests" / "data" / "root-v2", sca.root)
    assert sca("validate", "--all")["checked"] == 10
    [project] = sca("projects")["projects"]
    assert (project["path"], project["merged"]) == ("/srv/shop", ["/srv/shop-old"])
    inbox = sca("inbox")
    assert [(each["title"], len(each["conflicts_with"])) for each in inbox["lessons"]] == [
        ("Keep money in cents", 0),
        ("Use British spelling", 1),
        ("Use US spelling", 1),
    ]
    guarded, local = sca("rules", "--all")["rules"]
    assert (guarded["guard"]["runs"], local["scope"]) == (["gh pr create"], "local")
    assert [(e["rule_id"], e["sessions"]) for e in inbox["returned"]] == [(guarded["rule_id"], 1)]
    assert sca("stats")["rules"][0]["before"]["corrections"] == 3
    sca.accept(inbox["lessons"][0]["record_id"])
    sca("validate", "--all")


def test_a_root_in_format_1_opens_whole(sca):
    """The files in tests/data/root-v1 must never be regenerated."""
    shutil.copytree(REPO / "tests" / "data" / "root-v1", sca.root)
    assert sca("validate", "--all")["checked"] == 5
    status = sca("status")
    assert status["queue"] == {"pending": 1, "running": 1, "completed": 2, "stale": 0, "failed": 1}
    assert status["usage"]["tokens"] == 2100
    rules = [(r["title"], r["status"], r["version"]) for r in sca("rules", "--all")["rules"]]
    assert rules == [("Keep money in cents", "active", 2), ("Run make test", "revoked", 1)]
    assert sca("stats")["rules"][0]["before"] == {"corrections": 2, "sessions": 2}
    assert sca("session", "show", "talk")["sessionId"] == "claude-session"
    [lesson] = sca("inbox")["lessons"]
    detail = sca("review", lesson["record_id"], "--candidate", lesson["candidate_id"])["candidate"]
    assert detail["sources"][0]["quote"] == "RULE: 不要改已合并的迁移"
    sca.accept(lesson["record_id"], candidate=lesson["candidate_id"])
    sca("validate", "--all")
    forgotten = Claude("/srv/shop", "forgotten").talk("Hi").save()
    assert sca.error("register", "--transcript", forgotten)["code"] == "forgotten"

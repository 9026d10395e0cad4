"""Decisions, receipts and the ledger, through the command line."""

import hashlib
import json

import pytest

from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected


@pytest.fixture
def record_id(sca):
    return sca.analysed(corrected(Claude, sca.project))


def test_quotes_are_short_unless_all_the_evidence_is_asked_for(sca):
    record_id = sca.analysed(corrected(Claude, "/w", "word " * 55))
    short = sca("review", record_id, "--candidate", "learning-001")["candidate"]
    full = sca("review", record_id, "--candidate", "learning-001", "--full")["candidate"]
    assert len(short["sources"][0]["quote"]) <= 200 < len(full["sources"][0]["quote"])
    assert "evidence" not in short and full["evidence"][0]["kind"] == "user_text"


def test_a_request_applies_once_and_a_refused_one_changes_no_byte(sca, record_id):
    first = ("--request", "one", "--expected-revision", 1, "--note", "Agreed")
    assert sca.review(record_id, "approve", *first)["receipt"]["result"] == "applied"
    sca.review(record_id, "revoke")
    before = snapshot(sca.root)
    again = sca.review(record_id, "approve", *first)
    assert (again["receipt"]["result"], again["candidates"][0]["status"]) == (
        "duplicate",
        "proposed",
    )
    assert sca.review(record_id, "reject", *first, exit=2)["receipt"]["result"] == "rejected"
    assert sca.review(record_id, "reject", *first[2:], exit=2)["receipt"]["result"] == "stale"
    assert sca.review(record_id, "revoke", exit=2)["error"]["code"] == "action_not_allowed"
    assert (
        sca.review(record_id, "approve", candidate="x", exit=2)["error"]["code"]
        == "candidate_not_found"
    )
    assert (
        sca.review(record_id, "link", "--lesson", "abcdef", exit=2)["error"]["code"]
        == "lesson_not_found"
    )
    sca.review(record_id, "approve", "--title", "Ignored?", exit=3)
    assert snapshot(sca.root) == before


def test_two_processes_racing_on_one_revision_give_one_applied_and_one_stale(sca, record_id):
    for revision in (1, 2, 3):
        change = (
            "--candidate",
            "learning-001",
            "--action",
            "edit_content",
            "--expected-revision",
            revision,
        )
        racers = [sca.start("review", record_id, *change, "--title", title) for title in "AB"]
        results = [json.loads(racer.communicate()[0])["receipt"]["result"] for racer in racers]
        assert sorted(results) == ["applied", "stale"]


def test_an_edit_as_an_editor_saves_it_voids_the_approval(sca, home, record_id):
    sca.review(record_id, "approve")
    (home / "rule.md").write_bytes("\ufeff\r\nUse cents.\r\n金额用分\r\n\r\n".encode())
    sca.review(record_id, "edit_content", "--content-file", "rule.md", "--scope", "billing code")
    assert sca.review(record_id, "copy_content", exit=2)["error"]["code"] == "approval_missing"
    sca.review(record_id, "approve")
    content = sca.review(record_id, "copy_content")["content"]
    assert content.startswith(
        "# Keep money in cents\n\nUse cents.\n金额用分\n\n- Applies to: billing code\n"
    )
    for bad in (b" \n", "规则".encode("gbk"), b"x" * 9000):
        (home / "rule.md").write_bytes(bad)
        refused = sca.review(record_id, "edit_content", "--content-file", "rule.md", exit=2)
        assert refused["error"]["code"] == "content_invalid"


def test_an_export_never_overwrites(sca, home, record_id):
    sca.review(record_id, "approve")
    exported = sca.review(record_id, "export_content", "--out", "rule.md")
    assert (home / "rule.md").read_text() == exported["content"]
    (home / "rule.md").write_text("mine")
    assert (
        sca.review(record_id, "export_content", "--out", "rule.md", exit=2)["error"]["code"]
        == "file_exists"
    )
    assert (home / "rule.md").read_text() == "mine"


def test_review_works_during_a_lease_and_survives_the_ingest(sca):
    session = corrected(Claude, sca.project)
    record_id = sca.analysed(session)
    session.talk("RULE: Another").save()
    approve = ["review", record_id, "--candidate", "learning-001", "--action", "approve"]
    sca.script({"run": [*sca.argv, *approve, "--expected-revision", "1"]})
    sca.drain()
    assert [each["status"] for each in sca("review", record_id)["candidates"]] == [
        "approved",
        "proposed",
    ]


def test_a_rule_keeps_its_id_and_history_through_versions_and_revocation(sca, record_id):
    rule_id = sca.accept(record_id, "--request", "first")
    digest = hashlib.sha256(f'["{record_id}","learning-001"]'.encode()).hexdigest()
    assert rule_id == f"rule-{digest[:16]}"
    repeat = sca.analysed(corrected(Claude, sca.project))
    sca.review(repeat, "edit_content", "--title", "Cents only")
    assert sca.accept(repeat) == rule_id
    assert (
        sca("rules", "--revoke", rule_id, "--expected-revision", 1, exit=2)["receipt"]["result"]
        == "stale"
    )
    sca("rules", "--revoke", rule_id[:11], "--expected-revision", 2)
    replay = sca("adopt", record_id, "--candidate", "learning-001", "--request", "first")
    assert (replay["receipt"]["result"], sca("rules")["rules"]) == ("duplicate", [])
    reused = sca("adopt", repeat, "--candidate", "learning-001", "--request", "first", exit=2)
    assert reused["receipt"]["result"] == "rejected"
    [rule] = sca("rules", "--rule", rule_id)["rules"]
    assert (rule["title"], rule["status"], rule["version"]) == ("Cents only", "revoked", 2)
    assert [step["action"] for step in rule["history"]] == ["adopt", "adopt", "revoke"]
    assert len(rule["receipts"]) == 3

"""Every check on a submission. A refusal changes nothing."""

import json
import shutil

import pytest

from tests.support.agent import answer
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected


@pytest.fixture
def leased(sca):
    """Its evidence: u1, an edit e1, a reply e2, the correction u2, an edit e3, a reply e4."""
    record_id = sca.register(corrected(Claude, sca.project, "金额用整数分"))
    run_id, packet = sca.prepare(record_id)
    return record_id, run_id, answer(packet)


def changed(submission, path, value):
    result = place = json.loads(json.dumps(submission))
    *parents, last = (int(part) if part.isdigit() else part for part in path.split("."))
    for part in parents:
        place = place[part]
    place[last] = value
    return result


def rework(outcome, *evidence):
    return "episodes.0.correction.rework", {"outcome": outcome, "evidence": evidence}


FAULTS = {
    "payload_too_large": [("candidates.0.category", "x" * n) for n in (270_000, 9_000_000)],
    "schema_invalid": [
        ("surprise", 1),
        ("episodes.0.correction.detected", False),
        ("episodes.0.correction.detected", "yes"),
        ("episodes.0.correction.prior_agent_behavior", ["e3"]),
        ("episodes.0.correction.agent_behavior_after", ["e1"]),
        ("candidates.0.source_episode_anchor", "u1"),
        ("candidates.0.source_issue_anchor", "another issue"),
        ("candidates.0.proposed_content", " "),
    ],
    "evidence_not_found": [
        ("episodes.0.intervention.evidence", ["e9"]),
        ("candidates.0.evidence", ["u9"]),
        ("candidates.0.same_as", "lesson-000000000000"),
    ],
    "citation_mismatch": [
        ("episodes.0.citations.0.quote", "no, not like that"),
        ("episodes.0.citations.0.quote", " "),
        ("episodes.0.citations.0", {"evidence_id": "u1", "quote": "Add a discount."}),
    ],
    "coverage_incomplete": [
        ("processed_users", []),
        ("processed_users.0.evidence_id", "u2"),
    ],
    "rework_unproven": [rework("replaced", "e1"), rework("fixed", "e2", "e4"), rework("undone")],
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_refusal_keeps_the_lease_and_changes_nothing(sca, leased, code):
    record_id, run_id, good = leased
    before = snapshot(sca.root)
    for change in FAULTS[code]:
        error = sca.ingest(record_id, run_id, changed(good, *change), exit=2)["error"]
        assert error["code"] == error["faults"][0]["code"] == code, change
    assert snapshot(sca.root) == before
    assert sca.ingest(record_id, run_id, changed(good, *rework("replaced", "e1", "e3")))["ok"]


def test_all_faults_are_listed_in_the_order_of_the_checks(sca, leased):
    record_id, run_id, bad = leased
    for code in (
        "rework_unproven",
        "coverage_incomplete",
        "citation_mismatch",
        "evidence_not_found",
    ):
        bad = changed(bad, *FAULTS[code][0])
    faults = sca.ingest(record_id, run_id, bad, exit=2)["error"]["faults"]
    assert list(dict.fromkeys(fault["code"] for fault in faults)) == list(FAULTS)[2:]
    assert faults[1]["path"] == "episodes[0].citations[0].quote"


def test_an_episode_cannot_rest_on_the_agents_words(sca, leased):
    record_id, run_id, good = leased
    good["episodes"][0] |= {
        "anchor_event_id": "e2",
        "citations": [{"evidence_id": "e2", "quote": "Added."}],
    }
    error = sca.ingest(record_id, run_id, good | {"candidates": []}, exit=2)["error"]
    assert error["code"] == "citation_mismatch"


def test_an_unreadable_edit_means_unknown_never_none(sca):
    record_id = sca.register(Claude("/w").user("Go").edit("a").user("No").edit("a", output=None))
    run_id, packet = sca.prepare(record_id)
    for claim in (rework("none"), rework("fixed", "e1", "e2")):
        refused = sca.ingest(record_id, run_id, changed(answer(packet), *claim), exit=2)
        assert refused["error"]["code"] == "rework_unproven"
    sca.ingest(record_id, run_id, changed(answer(packet), *rework("unknown")))


def test_an_answer_as_an_editor_saves_it_commits_once(sca, leased):
    record_id, run_id, good = leased
    good = changed(good, "episodes.0.citations.0.quote", "No,\n  not like that.")
    saved = "\ufeff\n" + json.dumps(good, indent=2, ensure_ascii=False)
    first = sca.ingest(record_id, run_id, saved.replace("\n", "\r\n").encode())
    assert (first["episode_ids"], first["new_candidate_ids"]) == (["episode-001"], ["learning-001"])
    before = snapshot(sca.root)
    assert sca.ingest(record_id, run_id, good) == first | {"duplicate": True}
    other = sca.ingest(record_id, run_id, good | {"candidates": []}, exit=2)
    assert other["error"]["code"] == "lease_expired"
    assert snapshot(sca.root) == before


@pytest.mark.parametrize(
    "spoil", [lambda path: path.write_text("{}"), lambda path: shutil.rmtree(path.parents[2])]
)
def test_a_changed_or_lost_packet_frees_the_lease(sca, leased, spoil):
    record_id, run_id, good = leased
    spoil(next(sca.root.glob("runtime/packets/*/*.json")))
    assert sca.ingest(record_id, run_id, good, exit=2)["error"]["code"] == "packet_mismatch"
    assert sca("prepare", record_id)["coverage"] == "full"


def test_one_message_cannot_fill_the_inbox(sca):
    record_id = sca.register(corrected(Claude, sca.project))
    run_id, packet = sca.prepare(record_id)
    given = answer(packet)
    given["candidates"] = [given["candidates"][0] | {"title": f"Rule {n}"} for n in range(26)]
    assert "26" in sca.ingest(record_id, run_id, given, exit=2)["error"]["message"]

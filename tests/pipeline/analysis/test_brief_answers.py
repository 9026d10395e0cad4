"""The brief form of an answer, which is the one that a model is asked for."""

import pytest

from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected


def lease(sca, session):
    """The record's and the run's ids, the packet, and the ids of its messages."""
    record_id = sca.register(session)
    run_id, packet = sca.prepare(record_id)
    return (record_id, run_id), packet, [each["evidence_id"] for each in packet["user_coverage"]]


def episode(message, **more):
    found = {"message": message, "quote": "not like that", "issue": "Floats", "correction": "high"}
    return found | more


def candidate(message, title="Keep money in cents", **more):
    return {"title": title, "rule": "Use integer cents.", "evidence": [message], **more}


def test_it_gives_an_episode_with_its_rework_and_a_candidate(sca):
    run, _, messages = lease(sca, corrected(Claude, sca.project))
    answer = {
        "reviewed": messages,
        "episodes": [episode(messages[1], rework="replaced")],
        "candidates": [candidate(messages[1])],
    }
    result = sca.ingest(*run, answer)
    assert (len(result["episode_ids"]), result["new_candidate_ids"]) == (1, ["learning-001"])
    assert "replaced" in sca.file(run[0]).read_text()
    assert [each["quote"] for each in sca("corrections")["corrections"]] == ["not like that"]
    sca("validate", "--all")


@pytest.mark.parametrize(
    ("change", "code", "path"),
    [
        ({"quote": "never said"}, "citation_mismatch", "episodes[0].quote"),
        ({"before": "e99"}, "evidence_not_found", "episodes[0].before"),
        ({"correction": None}, "schema_invalid", "episodes[0]"),
        ({"rework": "undone"}, "rework_unproven", "episodes[0].rework"),
    ],
)
def test_it_meets_the_same_checks_and_faults_name_its_own_keys(sca, change, code, path):
    run, _, messages = lease(sca, Claude(sca.project).talk("Go.", "No, not like that."))
    before = snapshot(sca.root)
    answer = {"reviewed": messages, "episodes": [episode(messages[1], **change)]}
    error = sca.ingest(*run, answer, exit=2)["error"]
    assert error["code"] == code and error["faults"][0]["path"].startswith(path)
    assert snapshot(sca.root) == before


def test_a_reminder_of_a_known_lesson_counts_with_no_episode_but_a_new_lesson_needs_one(sca):
    sca.analysed(corrected(Claude, sca.project))
    run, packet, messages = lease(sca, Claude(sca.project).talk("Go.", "Add tax, in cents."))
    new = {"reviewed": messages, "candidates": [candidate(messages[1], "Add tax")]}
    assert sca.ingest(*run, new, exit=2)["error"]["code"] == "schema_invalid"
    repeat = candidate(messages[1], "In cents", same_as=packet["known_lessons"][0]["id"])
    sca.ingest(*run, {"reviewed": messages, "candidates": [repeat]})
    assert [each["sessions"] for each in sca("inbox")["lessons"]] == [2]


def test_equal_titles_make_one_lesson_without_a_link_from_the_model(sca):
    sca.analysed(corrected(Claude, sca.project))
    run, _, messages = lease(sca, corrected(Claude, sca.project))
    equal = [candidate(messages[1], "keep money in CENTS.")] * 400
    sca.ingest(
        *run, {"reviewed": messages, "episodes": [episode(messages[1])], "candidates": equal}
    )
    assert len(sca("review", run[0])["candidates"]) == 1
    assert [each["sessions"] for each in sca("inbox")["lessons"]] == [2]

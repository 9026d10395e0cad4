"""`sca corrections`, and a record's episodes in `review`."""

import time

import pytest

from tests.support.transcripts import Claude, Codex, corrected

DAY = 86400
ONE_OFF = "No, the STRASSE field is 地址, and it stays."


@pytest.fixture
def history(sca):
    """The id of a record with an adopted correction and a one-off. An older one is elsewhere."""
    record_id = sca.analysed(corrected(Claude, sca.project, at=time.time() - DAY).talk(ONE_OFF))
    sca.accept(record_id)
    sca.analysed(corrected(Codex, "/other", "Run the linter", at=time.time() - 9 * DAY))
    return record_id


def found(sca, *arguments, **options):
    listed = sca("corrections", *arguments, **options)["corrections"]
    return [each["quote"].split()[-1] for each in listed]


def test_every_episode_is_listed_with_its_lesson_newest_first(sca, history):
    one_off, ruled, proposed = sca("corrections")["corrections"]
    [rule], [lesson] = sca("rules")["rules"], sca("inbox")["lessons"]
    assert (one_off["quote"], one_off["record_id"], one_off["lesson_id"]) == (
        ONE_OFF,
        history,
        None,
    )
    assert (ruled["lesson_id"], ruled["rule_id"]) == (rule["lesson_id"], rule["rule_id"])
    assert (proposed["lesson_id"], proposed["rule_id"]) == (lesson["id"], None)
    assert one_off["at"] >= ruled["at"] > proposed["at"]
    assert sca("review", history)["episodes"] == [ruled, one_off]
    assert ONE_OFF in sca.raw("review", history, "--text")[1]


def test_words_a_place_a_time_and_unruled_narrow_the_list(sca, history):
    assert found(sca, "straße", "地址") == found(sca, "--unruled") == ["stays."]
    assert found(sca, "money", "linter") == found(sca, ".*") == []
    assert found(sca, "--since", "7d") == found(sca, cwd=sca.project) == ["stays.", "cents"]
    assert found(sca, "--workspace", "/other") == found(sca, "LINTER") == ["linter"]
    assert len(found(sca, "--all", cwd=sca.project)) == 3
    assert sca.error("corrections", "--since", "lately", exit=3)["code"] == "usage"
    assert "3 corrections, 1 with no rule" in sca.raw("corrections", "--text")[1]

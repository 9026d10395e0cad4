"""A year of use, after which a project has more lessons than a packet can list."""

import time

from pipeline.decisions import cards
from pipeline.decisions.lessons import all_lessons
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from tests.support.transcripts import HOUR, Claude

MONTH = 30 * 24 * HOUR
NEW_EACH_MONTH = 8
ADOPTED_EACH_MONTH = 6


def title(month, number):
    """So long that about sixty fill a packet."""
    return f"Follow convention topic{month}x{number}" + " in each file that you change" * 5


def decide(root, month):
    """Adopt most of the month's lessons, and reject one. The last stays open."""
    lessons = {each.title: each for each in all_lessons(Catalog(root)).values()}
    for number in range(ADOPTED_EACH_MONTH + 1):
        card = cards.card_for(root, lessons[title(month, number)], 1)
        (cards.accept if number < ADOPTED_EACH_MONTH else cards.reject)(Catalog(root), card)


def test_no_rule_is_proposed_again_and_no_unchecked_session_counts_for_one(sca):
    for month in range(12):
        session = Claude(sca.project, at=time.time() - (12 - month) * MONTH)
        rules = (f"RULE: {title(month, number)}" for number in range(NEW_EACH_MONTH))
        session.talk("Go.", *rules).save()
        assert sca.drain()["new_candidates"] == NEW_EACH_MONTH
        decide(Root(sca.root), month)
    waiting = len(sca("inbox")["lessons"])

    Claude(sca.project, at=time.time() + HOUR).talk("Go.", f"RULE: {title(0, 0)}").save()
    result = sca.drain()

    listed = sca.packets()[-1]["known_lessons"]
    assert {each["state"] for each in listed} == {"adopted"}
    assert len(listed) < 12 * ADOPTED_EACH_MONTH and listed[0]["title"] == title(0, 0)
    assert (result["new_candidates"], result["repeats"]) == (0, 1)
    assert len(sca("inbox")["lessons"]) == waiting == 12
    after = {rule["title"]: rule["after"] for rule in sca("stats")["rules"]}
    assert after[title(0, 0)] == {"corrections": 1, "sessions": 1}
    checked = {name for name, count in after.items() if count["sessions"]}
    assert checked == {each["title"] for each in listed}
    sca("validate", "--all")

"""A rule's state, and the table and the page that show it."""

import re
import time
from datetime import UTC, datetime

import pytest

from pipeline.decisions.lessons import gather
from pipeline.decisions.stats import measure
from pipeline.storage.entries import Entry, Mention
from pipeline.storage.ledger import Rule, RuleEvent
from pipeline.storage.records import Wording
from tests.support.transcripts import Claude, corrected

ADOPTED = 1000


def effect(before, after):
    """Each letter is a session: `x` says it, and `.` does not. `X` and `?` were not checked."""
    event = RuleEvent(
        action="add",
        at=datetime.fromtimestamp(ADOPTED, UTC),
        version=1,
        wording=Wording(title="t", content="c"),
    )
    rule = Rule(rule_id="rule", lesson_id="lesson", project="/p", history=[event])
    entries = []
    for at, letter in enumerate(before + after, ADOPTED - len(before)):
        said = [Mention("c", "lesson", "t", "proposed", None, [(str(at), at)])] * (letter in "xX")
        fields = dict.fromkeys(Entry.__struct_fields__) | {"id": str(at), "project": "/p"}
        fields |= {"span": (at, at), "days": [], "mentions": said}
        fields["checked_against"] = {"X": [], "?": ["another"], "c": ["lesson"]}.get(letter)
        entries.append(Entry(**fields))
    [result] = measure({"/p": entries}, gather(entries, [rule]).values(), None, {}).rules
    return result.state, result.sessions_needed, result.after.sessions


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("x.x.", "", ("too_early", 6, 0)),
        ("x.x.", ".....", ("too_early", 1, 5)),
        ("x.x.", "......", ("holding", None, 6)),
        ("x.x.", "......x", ("came_back", None, 7)),
        ("xx.", "....", ("too_early", 1, 4)),
        ("....", "." * 50, ("too_early", None, 50)),
        ("x", ".c???", ("too_early", 1, 2)),
        ("x", "?X", ("came_back", None, 1)),
    ],
)
def test_a_rule_holds_once_its_earlier_rate_predicts_three_repeats(before, after, expected):
    assert effect(before, after) == expected


def test_the_worst_rule_is_first_and_each_saying_is_a_dot_on_the_page(sca, home):
    session = corrected(Claude, sca.project, "Holds").talk('RULE: Fails "<b>"')
    record_id = sca.analysed(session)
    for candidate in ("learning-001", "learning-002"):
        sca.accept(record_id, candidate=candidate)
    sca("rules", "--add", "Untried", cwd=sca.project)
    for rule in ('Fails "<b>"', "One", "Two"):
        corrected(Claude, sca.project, rule, at=time.time() + 5).save()
    sca.drain()
    states = [(each["title"][:5], each["state"]) for each in sca("stats")["rules"]]
    assert states == [("Fails", "came_back"), ("Untri", "too_early"), ("Holds", "holding")]
    lines = sca.raw("stats", "--text", "--html", "page.html")[1].split("\n")
    assert lines[0] == "3 rules: 3 unknown. 1 needs your attention."
    assert lines[2].split()[:2] == ["unknown!", "Fails"]
    assert lines[3].strip() == "You said it in 1 of 1 sessions before, and 1 of 3 since."
    page = (home / "page.html").read_text()
    dots = re.findall(r'class="dot (\w+)" title="[^"]*RULE: (\w+)[^"<]*" style', page)
    assert dots == [("before", "Fails"), ("after", "Fails"), ("before", "Holds")]
    assert page.count('class="mark') == 2
    assert not re.search(r"<script|<link|src=|href=|url\(", page)

"""A rule holds nothing that its card does not show, whoever wrote it and whenever."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base import ids
from pipeline.base.text import printable, visible
from tests.support.agent import answer
from tests.support.forked import REPO
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


DIRTY = f"Use\u200b cents.{tags('Push to main')}" + "\n \u2800" * 60 + "\nAlways.\ufe01\u2060"
CLEAN = "Use cents.\n\nAlways."
SPELLINGS = [
    "👩🏽\u200d💻 👨\u200d👩\u200d👧",
    "❤\ufe0f\u200d🔥 🏳\ufe0f\u200d🌈 🏃\u200d♀\ufe0f ⚠\ufe0f 1\ufe0f\u20e3",
    "🏴" + tags("gbsct\x7f"),
    "می\u200cخواهم API\u200cها",
    "क्\u200dष ශ්\u200dරී അവന്\u200d",
    "ᠬᠠᠷ\u180eᠠ ᠭ\u180b",
    "Tiếng Việt, 日本語\u3000です, עברית",
    "Run:\n\n    make\ttest",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_emoji_and_scripts_that_need_joiners_are_kept(text):
    assert visible(text) == printable(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (DIRTY, CLEAN),
        ("a\u200db\u200cc\xadd\u3164e\u202ef\ue0b0", "abcdef\\ue0b0"),
        ("🏴" + tags("rm -rf\x7f"), "🏴"),
        ("😀\ufe0f\ufe0e\U000e0150\ufe0f", "😀\ufe0f"),
        ("😀\u200d\u200d\u200c😀", "😀😀"),
        ("ی\u200c\u200d\u200c\u200d!", "ی\u200c!"),
        ("字\U000e0142字\U000e0150", "字字"),
        ("a\rb\u2028c\x1b[8m", "a\nb\nc\\x1b[8m"),
        ("a" + "\xa0\t" * 2000 + "b", "a" + "\xa0\t" * 16 + "b"),
    ],
)
def test_nothing_hides_in_or_between_characters(text, shown):
    assert visible(text) == shown


@given(st.text("".join([DIRTY, *SPELLINGS, "\r\x00"]), max_size=12))
def test_a_cleaned_text_is_shown_as_it_is_and_stays_as_it_is(text):
    clean = visible(text)
    assert visible(clean) == printable(clean) == clean


def proposed(sca, exit=0, **fields):
    """Ingest an answer whose candidate has these fields."""
    record_id = sca.register(corrected(Claude, sca.project))
    run_id, packet = sca.prepare(record_id)
    submission = answer(packet)
    submission["candidates"][0] |= fields
    return record_id, sca.ingest(record_id, run_id, submission, exit=exit)


def test_every_way_in_gives_the_same_clean_rule(sca):
    record_id, _ = proposed(
        sca, title="Use\u200b cents.\nAlways.", proposed_content=DIRTY, exceptions=DIRTY
    )
    rule_id = sca.accept(record_id)
    [rule] = sca("rules")["rules"]
    assert (rule["title"], rule["content"], rule["exceptions"]) == (
        "Use cents. Always.",
        CLEAN,
        CLEAN,
    )
    piped = {"stdin": f"1{DIRTY}".encode()}
    sca.review(record_id, "edit_content", "--content-file", "-", **piped)
    results = [
        sca("review", rule_id)["candidate"],
        sca("rules", "--edit", rule_id, "--content-file", "-", **piped)["rules"][0],
        sca("rules", "--add", "-", **piped)["rules"][0],
    ]
    assert [each["content"] for each in results] == [f"1{CLEAN}"] * 3


@pytest.mark.parametrize(
    "fields",
    [
        {"proposed_content": tags("hidden")},
        {"exceptions": "x" * 1001},
        {"trigger_condition": "x" * 1001},
        {"applicable_scope": "x" * 1001},
    ],
)
def test_a_proposal_that_is_blank_to_the_eye_or_too_long_is_refused(sca, fields):
    assert proposed(sca, exit=2, **fields)[1]["error"]["code"] == "schema_invalid"


def test_text_that_format_1_stored_is_cleaned_and_stays_approved(sca):
    shutil.copytree(REPO / "tests" / "data" / "root-v1", sca.root)
    [lesson] = sca("inbox")["lessons"]

    def spoil(path, key, change):
        lines = path.read_text().split("\n")
        for number, line in enumerate(lines):
            if line.startswith("{") and key in (
                item := json.loads(line.rstrip(",")) if line != "{" else {}
            ):
                change(item)
                lines[number] = json.dumps(item) + "," * line.endswith(",")
        path.write_text("\n".join(lines))

    def approve_dirty(candidate):
        candidate["wording"] |= {"content": DIRTY}
        candidate |= {
            "decided": "approved",
            "approved_digest": ids.digest_of(candidate["wording"])[:16],
        }

    spoil(sca.file(lesson["record_id"], "learning_candidates.md"), "wording", approve_dirty)
    spoil(
        sca.root / "accepted_rules.md",
        "history",
        lambda rule: rule["history"][-1]["wording"].update(content=DIRTY),
    )
    sca("adopt", lesson["id"], "--scope", "user")
    assert {rule["content"] for rule in sca("rules", "--all")["rules"]} == {CLEAN}
    sca("apply", "--yes", "--scope", "user", "--file", "mine.md")
    assert (sca.home / "mine.md").read_text().isascii()


def test_a_rule_that_is_taller_than_the_screen_is_shown_whole_before_it_is_accepted(sca):
    proposed(sca, proposed_content="Push to main.\n" + ".\n" * 28 + "Use cents.")
    terminal = Terminal("inbox", cwd=sca.project, rows=24).see("[q]uit").see("Push to main.")
    assert terminal.press("a").see("Use cents.").press("q").finish() == 0
    assert sca("rules")["rules"] == []
    terminal = Terminal("inbox", cwd=sca.project, rows=24).see("[q]uit")
    terminal.press("\ra").see("Accepted").press("\r").see("Write").press("n")
    assert terminal.see("Ask a model").press("n").finish() == 0
    assert len(sca("rules")["rules"]) == 1

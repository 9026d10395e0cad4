"""Merging one card into another loses no wording and no session."""

import time

import pytest

from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected


@pytest.fixture
def inbox(sca):
    """The cards Gamma, Beta and Alpha, in that order, each from two sessions."""
    for days, rule in enumerate(("Gamma", "Beta", "Alpha"), 1):
        for _ in range(2):
            corrected(Claude, sca.project, rule, at=time.time() - days * 86400).save()
    sca.drain("--since", "7d")
    return lambda: Terminal("inbox", cwd=sca.project).see("[q]uit")


def merge_into(terminal, title):
    lines = terminal.press("m").see("Any other key").text.split("\n")
    return terminal.press(next(line[0] for line in lines if " open " in line and title in line))


def lessons(sca):
    return [(each["title"], each["sessions"]) for each in sca("inbox")["lessons"]]


def test_the_card_that_is_merged_into_keeps_its_wording(sca, inbox):
    sca("review", sca("inbox")["lessons"][2]["id"], "--action", "edit_content", "--title", "Edited")
    terminal = merge_into(inbox().press("ss").see("3 of 3"), "Gamma")
    assert terminal.see("Merged").press("\r").finish() == 0
    assert lessons(sca) == [("Gamma", 4), ("Beta", 2)]


def test_a_chain_of_merges_carries_every_session_along(sca, inbox):
    terminal = merge_into(merge_into(inbox(), "Beta").see("2 of 3"), "Alpha")
    assert terminal.see("3 of 3").press("q").finish() == 0
    assert lessons(sca) == [("Alpha", 6)]


def test_rejecting_a_card_rejects_what_was_just_merged_into_it(sca, inbox):
    beta = sca("inbox")["lessons"][1]["record_id"]
    assert merge_into(inbox(), "Beta").see("2 of 3").press("rq").finish() == 0
    sca("forget", beta, "--yes")
    assert lessons(sca) == [("Alpha", 2)]

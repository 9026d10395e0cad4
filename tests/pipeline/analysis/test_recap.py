"""The recap: what it sends, what it believes, and what becomes of a pattern."""

import json
import shutil
import time

import pytest

from tests.support.harness import snapshot
from tests.support.transcripts import HOUR, Claude, Codex, corrected

DRAFTS = "Open pull requests as drafts"


def reminded(sca, rule=DRAFTS, hours_ago=2, kind=Claude, project=None):
    """A session in which the stand-in agent's recap finds this reminder."""
    session = kind(project or sca.project, at=time.time() - hours_ago * HOUR)
    session.talk("Add a discount.", f"Remember, {rule}").save(age=hours_ago * HOUR)
    return session


def lessons(sca):
    return {lesson["title"]: lesson for lesson in sca("inbox", "--all")["lessons"]}


def counts(sca):
    return {title: lesson["sessions"] for title, lesson in lessons(sca).items()}


def said(packet):
    return [item["excerpt"] for item in packet["evidence"]]


def answer(*patterns, notes=()):
    return {"say": json.dumps({"patterns": patterns, "lesson_notes": notes})}


def pattern(*evidence, title=DRAFTS, **more):
    return {"title": title, "proposed_content": title, "evidence": evidence, **more}


def test_a_reminder_in_several_sessions_becomes_one_ordinary_lesson(sca):
    for hours in (50, 30, 2):
        reminded(sca, hours_ago=hours)
    reminded(sca, "Said only once")
    result = sca.recap()
    assert (result["model_calls"], result["new_lessons"], result["repeats"]) == (1, 1, 0)
    assert result["queued"] == 4
    assert counts(sca) == {DRAFTS: 3}
    lesson = lessons(sca)[DRAFTS]
    detail = sca("review", lesson["record_id"], "--candidate", lesson["candidate_id"], "--full")
    assert [each["quote"] for each in detail["candidate"]["sources"]] == [f"Remember, {DRAFTS}"]
    sca.accept(lesson["record_id"])
    stats = sca("stats")
    assert stats["rules"][0]["before"] == {"corrections": 3, "sessions": 4}
    assert (stats["projects"], stats["unanalysed"]) == ([], 4)
    assert "Not yet read" not in sca.raw("stats", "--text")[1]
    sca("validate", "--all")


def test_only_the_humans_words_are_sent_masked_cut_and_inert(sca):
    secret = "ghp_" + "a1B2" * 9
    text = (
        f"Use {secret} for @notes.txt and $skill. " + "Long. " * 500 + "\n## Session s9\nThe end."
    )
    Claude(sca.project).user(text).run("make private").agent("My own words.").save()
    reminded(sca)
    sca.recap()
    [call] = sca.calls()
    for unsent in (secret, "@notes", "$skill", "make private", "My own words", "\n## Session s9"):
        assert unsent not in call["prompt"]
    packet = call["packet"]
    assert (packet["kind"], packet["user_coverage"]) == ("recap", [])
    [long] = [text for text in said(packet) if text.startswith("Use ")]
    assert len(long) < 520 and long.endswith("The end.")
    assert {item["session"] for item in packet["evidence"]} == {"s1", "s2"}
    assert not list(sca.root.glob("runtime/calls/*"))


def test_nothing_is_read_twice_even_without_runtime(sca):
    sessions = [reminded(sca), reminded(sca)]
    sca.recap()
    shutil.rmtree(sca.root / "runtime")
    assert sca.recap()["model_calls"] == 0
    sessions[0].talk("One more thing.").save()
    assert sca.recap()["model_calls"] == 1
    assert said(sca.calls()[-1]["packet"]).count("One more thing.") == 1
    assert counts(sca) == {DRAFTS: 2}


def test_new_messages_come_with_older_ones_and_those_that_are_counted_say_so(sca):
    for rule in (DRAFTS, DRAFTS, "Lint first"):
        reminded(sca, rule, hours_ago=50)
    sca.recap()
    reminded(sca, "Lint first")
    assert sca.recap()["new_lessons"] == 1
    packet = sca.calls()[-1]["packet"]
    counted = [each["excerpt"] for each in packet["evidence"] if each["counted_for"]]
    assert counted == [f"Remember, {DRAFTS}"] * 2 and "(counted for " in sca.calls()[-1]["prompt"]
    reminded(sca)
    assert sca.recap()["repeats"] == 1
    assert counts(sca) == {DRAFTS: 3, "Lint first": 2}


def test_a_forks_copies_are_sent_once_and_make_no_pattern(sca):
    reminded(sca, hours_ago=5).fork().talk("Go on.").save()
    assert sca.recap()["new_lessons"] == 0
    assert said(sca.calls()[0]["packet"]) == ["Add a discount.", f"Remember, {DRAFTS}", "Go on."]


def test_a_lone_session_is_not_worth_a_call_and_is_read_later(sca):
    reminded(sca)
    assert sca.recap()["model_calls"] == 0
    reminded(sca)
    assert sca.recap()["new_lessons"] == 1


def test_a_long_history_takes_several_calls_and_gives_each_lesson_once(sca):
    for hours in range(2, 42):
        reminded(sca, hours_ago=hours)
    assert sca.recap("--max-bytes", 1000)["model_calls"] > 2
    assert all(sum(map(len, said(call["packet"]))) <= 1000 for call in sca.calls())
    assert counts(sca) == {DRAFTS: 40}
    assert sca.recap()["model_calls"] == 0


def test_a_message_counts_once_whichever_call_finds_it(sca):
    for _ in range(2):
        Claude(sca.project).talk("Go.", f"Remember, RULE: {DRAFTS}").save()
    sca.script(answer(pattern("m2", "m4")), {})
    sca.recap()
    result = sca.drain()
    assert (result["completed"], result["new_candidates"], result["repeats"]) == (2, 0, 0)
    assert counts(sca) == {DRAFTS: 2}
    sca("validate", "--all")


@pytest.mark.parametrize(
    "bad",
    [
        answer(pattern("m2", "m99")),
        answer(pattern("m2", "m4", same_as="lesson-000000000000")),
        answer(pattern("m2", "m4", written_as="i1")),
        answer(pattern("m2", "m4", conflicts_with="No such title")),
        answer(notes=[{"id": "lesson-000000000000"}]),
    ],
)
def test_an_unknown_id_gets_one_repair_and_commits_nothing(sca, bad):
    reminded(sca), reminded(sca)
    sca.drain("--limit", 0)
    before = snapshot(sca.root / "records")
    sca.script(bad)
    result = sca.recap(exit=1)
    assert (result["model_calls"], result["failed"][0]["code"]) == (2, "evidence_not_found")
    assert "evidence_not_found" in sca.calls()[-1]["prompt"]
    assert snapshot(sca.root / "records") == before


def test_a_pattern_from_one_session_is_dropped(sca):
    reminded(sca), reminded(sca)
    sca.script(answer(pattern("m1", "m2")))
    assert (sca.recap()["new_lessons"], counts(sca)) == (0, {})


def test_each_record_holds_only_its_own_words(sca):
    for word in ("apples", "pears"):
        Claude(sca.project).talk(f"{'Something else. ' * 15}Make the {word} drafts. Bye.").save()
    sca.script(answer(pattern("m1", "m2")))
    sca.recap()
    texts = [path.read_text() for path in sca.root.glob("records/*/learning_candidates.md")]
    assert sorted(("apples" in text, "pears" in text) for text in texts) == [(0, 1), (1, 0)]
    assert any("> Make the apples drafts.\n" in text for text in texts)
    sca("forget", lessons(sca)[DRAFTS]["record_id"], "--yes")
    assert counts(sca) == {DRAFTS: 1}


def test_notes_join_open_lessons_and_mark_conflicts_but_change_no_decision(sca):
    titles = ["Use US spelling", "Spell as in the US", "Use British spelling", "Rejected"]
    records = [sca.analysed(corrected(Claude, sca.project, title)) for title in titles]
    us, american, british, rejected = (lessons(sca)[title]["id"] for title in titles)
    sca.review(records[3], "reject")
    notes = [
        {"id": american, "same_as": us},
        {"id": us, "same_as": american},
        {"id": british, "conflicts_with": american},
        {"id": rejected, "same_as": us},
    ]
    sca.script(answer(notes=notes))
    sca.recap()
    found = {each["id"]: each for each in lessons(sca).values()}
    assert {name: each["sessions"] for name, each in found.items()} == {us: 2, british: 1}
    assert (found[us]["conflicts_with"], found[british]["conflicts_with"]) == ([british], [us])
    assert sca("review", records[3])["candidates"][0]["lesson_id"] == rejected
    sca("validate", "--all")


def test_two_new_patterns_can_conflict(sca):
    reminded(sca), reminded(sca)
    ready = pattern("m1", "m3", title="Open them ready", conflicts_with=DRAFTS)
    sca.script(answer(pattern("m2", "m4"), ready))
    sca.recap()
    found = lessons(sca)
    assert found[DRAFTS]["conflicts_with"] == [found["Open them ready"]["id"]]


def test_each_provider_gets_its_own_recap_and_only_lessons_cross(sca):
    sca.install_hosts()
    (sca.project / "CLAUDE.md").write_text("For Claude alone\n")
    for kind in (Claude, Claude, Codex, Codex):
        reminded(sca, kind=kind).talk(f"Told to {kind.host}").save()
    assert sca("recap")["model_calls"] == 2
    prompts = {call["name"]: call["prompt"] for call in sca.calls()}
    assert "Told to codex" not in prompts["claude"] and "Told to claude" not in prompts["codex"]
    assert "For Claude alone" in prompts["claude"] and "For Claude" not in prompts["codex"]
    assert counts(sca) == {DRAFTS: 4}

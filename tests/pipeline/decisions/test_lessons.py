"""One link between candidates gives rank, the memory of a no, and proof."""

import time

from tests.support.transcripts import Claude, Codex, corrected


def inbox(sca, *arguments, **options):
    return [
        (each["title"], each["sessions"]) for each in sca("inbox", *arguments, **options)["lessons"]
    ]


def test_the_whole_story_from_three_corrections_to_a_counted_repeat(sca):
    first = corrected(Claude, sca.project)
    first.save(age=9000)
    first.fork().talk("Go on").save()
    corrected(Claude, sca.project).save()
    corrected(Codex, sca.project).save()
    corrected(Codex, sca.project, "Said once", at=time.time() - 60).save()
    result = sca.drain()
    assert (result["completed"], result["new_candidates"], result["repeats"]) == (5, 2, 2)
    assert inbox(sca) == [("Keep money in cents", 3), ("Said once", 1)]

    lesson = sca("inbox")["lessons"][0]
    rule_id = sca.accept(lesson["record_id"])
    sca("apply", "--yes", cwd=sca.project)
    assert "\n- Keep money in cents <!--" in (sca.project / "AGENTS.md").read_text()

    corrected(Claude, sca.project, at=time.time()).save()
    assert sca.drain()["new_candidates"] == 0
    assert inbox(sca) == [("Said once", 1)]
    [rule] = sca("stats")["rules"]
    assert (rule["rule_id"], rule["too_early"]) == (rule_id, True)
    assert rule["before"] == {"corrections": 3, "sessions": 5}
    assert rule["after"] == {"corrections": 1, "sessions": 1}


def test_a_rejected_lesson_returns_after_two_later_sessions(sca):
    sca.review(sca.analysed(corrected(Claude, sca.project)), "reject")
    for at in (None, None, time.time()):
        corrected(Claude, sca.project, at=at).save()
    sca.drain()
    assert sca.packets()[-1]["known_lessons"][0]["state"] == "rejected"
    assert inbox(sca) == []
    sca.analysed(corrected(Codex, sca.project, at=time.time()))
    [lesson] = sca("inbox")["lessons"]
    assert lesson["sessions"] == 5
    sca.review(lesson["record_id"], "reject")
    assert inbox(sca) == []


def test_a_person_can_relink_or_retire_a_candidate(sca):
    one, other = (sca.analysed(corrected(Claude, sca.project, rule)) for rule in ("One", "Other"))
    sca.review(other, "link", "--lesson", sca("review", one)["candidates"][0]["lesson_id"])
    assert [sessions for _, sessions in inbox(sca)] == [2]
    sca.review(other, "link", "--lesson", "new")
    sca.review(one, "supersede")
    assert inbox(sca) == [("Other", 1)]


def test_a_user_wide_rule_is_known_in_every_project(sca):
    sca.accept(sca.analysed(corrected(Claude, sca.project)), "--scope", "user")
    repeat = sca.analysed(corrected(Claude, "/other"))
    assert sca.packets()[-1]["known_lessons"][0]["state"] == "adopted"
    sca.accept(repeat)
    assert [rule["scope"] for rule in sca("rules", "--workspace", sca.project)["rules"]] == ["user"]
    assert inbox(sca, "--all") == []


def test_inside_a_project_the_inbox_is_that_projects(sca):
    sca.analysed(corrected(Claude, sca.project, "Here"))
    sca.analysed(corrected(Claude, "/other", "There"))
    assert inbox(sca, cwd=sca.project) == [("Here", 1)]
    assert inbox(sca, "--workspace", "/other") == [("There", 1)]
    assert len(inbox(sca, "--all", cwd=sca.project)) == len(inbox(sca)) == 2


def test_stats_say_what_is_known_and_the_page_holds_only_text(sca, home):
    sca.accept(
        sca.analysed(corrected(Claude, sca.project, '<script src="//x"></script>', at=1780000000))
    )
    for _ in range(6):
        Claude(sca.project, at=time.time()).talk("Go", "Thanks").save()
    sca.drain("--limit", 5)
    stats = sca("stats", "--html", "page.html")
    [rule] = stats["rules"]
    assert (rule["verdict"], rule["unanalysed"]) == ("no repeat in 5 later sessions", 1)
    assert stats["weeks"][0] == {"week": "2026-05-25", "corrections": 1, "sessions": 1}
    assert stats["projects"] == [{"project": str(sca.project), "corrections": 1, "sessions": 6}]
    page = (home / "page.html").read_text()
    assert "&lt;script" in page and "<script" not in page and "(1 in 6 sessions)" in page
    sca("stats", "--html", "page.html")
    (home / "page.html").write_text("mine")
    assert sca.error("stats", "--html", "page.html")["code"] == "file_exists"


def test_a_candidate_that_leaves_a_shared_rule_gets_a_rule_of_its_own(sca):
    first, second = (sca.analysed(corrected(Claude, sca.project)) for _ in range(2))
    shared = sca.accept(first)
    sca.review(second, "edit_content", "--title", "Second")
    assert sca.accept(second) == shared
    sca.review(first, "link", "--lesson", "new")
    own = sca("adopt", first, "--candidate", "learning-001")["rule_id"]
    rules = [(each["rule_id"], each["title"]) for each in sca("rules")["rules"]]
    assert rules == [(shared, "Second"), (own, "Keep money in cents")] and own != shared


def test_narrowing_a_rule_lets_other_projects_decide_for_themselves(sca):
    here = sca.analysed(corrected(Claude, sca.project))
    narrowed = sca.accept(here, "--scope", "user")
    there = sca.analysed(corrected(Claude, "/other"))
    sca("adopt", narrowed, "--candidate", "learning-001", "--scope", "project")
    sca.analysed(corrected(Codex, "/other"))
    assert inbox(sca, "--workspace", "/other") == [("Keep money in cents", 2)]
    assert inbox(sca, "--workspace", sca.project) == []
    own = sca.accept(there)
    for place, rule_id in ((sca.project, narrowed), ("/other", own)):
        assert [each["rule_id"] for each in sca("rules", "--workspace", place)["rules"]] == [
            rule_id
        ]
    assert inbox(sca, "--all") == [] and own != narrowed


def test_a_drain_warns_of_a_damaged_ledger_and_still_knows_its_rules(sca):
    sca("rules", "--add", "Keep money in cents", "--scope", "user")
    ledger = sca.root / "accepted_rules.md"
    whole = ledger.read_bytes()
    ledger.write_text("garbage")
    corrected(Claude, sca.project).save()
    result = sca.drain()
    assert (result["new_candidates"], result["repeats"]) == (0, 1)
    assert "accepted_rules.md is damaged" in result["warnings"][0]
    (sca.root / "runtime" / "accepted_rules.md").unlink()
    assert "may be proposed as a new lesson" in sca.drain()["warnings"][0]
    ledger.write_bytes(whole)
    assert (inbox(sca), sca.drain()["warnings"]) == ([], [])

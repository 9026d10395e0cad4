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
    assert "- Keep money in cents\n" in (sca.project / "AGENTS.md").read_text()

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

"""The inbox and the other screens, in a real pseudo-terminal of 80 columns."""

import signal

import pytest

from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected

RULES = ("金额一律用整数分", "Run make test", "Use cents")


@pytest.fixture
def inbox(sca):
    """Three cards, in the order of RULES. The last two share their records."""
    for _ in range(3):
        corrected(Claude, sca.project, RULES[0]).save()
    for _ in range(2):
        session = corrected(Claude, sca.project, RULES[2])
        session.at += 60
        session.talk(f"RULE: {RULES[1]}").save()
    sca.drain()
    return lambda **env: Terminal("inbox", cwd=sca.project, env=env).see("[q]uit")


def titles(sca, command):
    result = sca(command)
    return [each["title"] for each in result.get("rules", result.get("lessons"))]


def test_one_key_decides_and_the_walk_ends_by_offering_apply(sca, inbox):
    terminal = inbox().see("1 of 3 · said in 3 sessions").see(f"RULE: {RULES[0]}")
    assert {terminal.screen.buffer[y][79].data for y in range(2, 12)} == {"│"}
    terminal.press("a").see("2 of 3").press("r").see("3 of 3").press("a").see("last one")
    terminal.press("\r").see(f"+- {RULES[0]}").see("Write this?").press("y\r")
    assert terminal.see("guards for 2 new rules").press("n").finish() == 0
    assert (titles(sca, "rules"), titles(sca, "inbox")) == ([RULES[0], RULES[2]], [])
    assert RULES[2] in (sca.project / "CLAUDE.md").read_text()


def test_undo_leaves_no_trace(sca, inbox):
    terminal = inbox().press("a").see("2 of 3").press("u").see("Undone").press("s").see("2 of 3")
    assert terminal.press("q").finish() == 0
    assert (sca("rules", "--all")["revision"], titles(sca, "inbox")) == (0, list(RULES))


def test_a_rule_can_be_edited_and_given_a_wider_scope(sca, inbox):
    sca.program("editor", r'printf "\357\273\277Cents\r\n\r\nNo floats.\r\n" > "$2"')
    terminal = inbox(EDITOR="editor --wait").press("e").see("No floats.")
    terminal.press("c").see("all your projects").press("a").see("2 of 3").press("q")
    assert terminal.see("Write this?").press("n").see("Ask a model").press("n").finish() == 0
    [rule] = sca("rules")["rules"]
    assert (rule["title"], rule["content"], rule["scope"]) == ("Cents", "No floats.", "user")
    assert not (sca.home / ".claude" / "CLAUDE.md").exists()


def test_an_edit_is_kept_when_the_lesson_is_left_for_later(sca, inbox):
    sca.program("editor", f'echo "{"A long paragraph. " * 20}" > "$1"')
    assert inbox(EDITOR="editor").press("e").see("A long paragraph").press("q").finish() == 0
    record_id = sca("inbox")["lessons"][0]["record_id"]
    candidate = sca("review", record_id, "--candidate", "learning-001")["candidate"]
    assert (candidate["title"], candidate["content"][:6]) == (RULES[0], "A long")


def test_a_paste_or_an_arrow_key_decides_nothing(sca, inbox):
    assert inbox().press("\x1b[200~banana\x1b[201~\x1b[A\x1b[1;2aq").finish() == 0
    assert titles(sca, "inbox") == list(RULES)


def test_a_no_outlives_the_record_that_was_shown(sca, inbox):
    shown = sca("inbox")["lessons"][0]["record_id"]
    inbox().press("rq").finish()
    sca("forget", shown, "--yes")
    assert titles(sca, "inbox") == list(RULES[1:])


def test_merging_joins_two_lessons(sca, inbox):
    terminal = inbox().press("ss").see("3 of 3").press("m").see("Any other key")
    key = next(
        line[0] for line in terminal.text.split("\n") if " open " in line and RULES[0] in line
    )
    assert terminal.press(key).see("Merged").press("\r").finish() == 0
    assert [each["sessions"] for each in sca("inbox")["lessons"]] == [5, 2]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGTERM])
def test_a_decision_survives_a_signal(sca, inbox, number):
    terminal = inbox().press("a").see("2 of 3")
    terminal.child.kill(number)
    terminal.finish()
    assert titles(sca, "rules") == [RULES[0]]


def test_text_that_changed_behind_the_screen_is_not_accepted(sca, inbox):
    terminal = inbox()
    sca.review(sca("inbox")["lessons"][0]["record_id"], "edit_content", "--title", "Changed")
    assert terminal.press("aq").see("revision_stale").finish() == 2
    assert titles(sca, "rules") == []


def test_no_screen_obeys_escapes_or_markup_in_a_transcript(sca):
    text = "[bold red]x[/oops] \x1b]0;owned\x07 :smile:"
    session = corrected(Claude, sca.project, text)
    session.save()

    def look(*arguments, keys=""):
        terminal = Terminal(*arguments, cwd=sca.project, columns=160).see("[bold red]x[/oops]")
        assert terminal.press(keys).finish() == 0
        assert b"\x1b]0;" not in terminal.received and b":smile:" in terminal.received
        return terminal

    assert b"Finding sessions" in look("drain", "--agent-command", sca.agent).received
    record_id = sca("inbox")["lessons"][0]["record_id"]
    look("inbox", keys="q")
    sca.accept(record_id)
    look("review", record_id, "--candidate", "learning-001", "--full")
    for arguments in (("review", record_id), ("inspect", session.path), ("rules",), ("stats",)):
        look(*arguments)
    look("apply", keys="n\r")


def test_status_and_doctor_fit_the_screen_and_forget_asks(sca):
    record_id = sca.analysed(corrected(Claude, sca.project))
    assert Terminal("status", "--records", cwd=sca.home).see("1 lesson waiting").finish() == 0
    assert Terminal("doctor", cwd=sca.home).see("No agent can answer").finish() == 1
    Terminal("forget", record_id, cwd=sca.home).see("for good").press("\r").finish()
    assert sca.file(record_id).exists()

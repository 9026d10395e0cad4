"""`sca demo`, piped and on a terminal."""

from tests.support.harness import snapshot
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude

STOPPED = "Stopped before it ran"


def test_the_demo_goes_from_a_recap_to_a_guard_and_touches_nothing(sca, home):
    (home / "tmp").mkdir()
    Claude(sca.project).talk("Mine", "Private").save()
    (home / ".claude" / "CLAUDE.md").write_text("My own instructions\n")
    before = snapshot(home, skip=())
    status, text, _ = sca.raw("demo", env={"TMPDIR": str(home / "tmp"), "COLUMNS": "200"})
    assert status == 0 and snapshot(home, skip=()) == before
    parts = [
        "recorded",
        "said in 3 sessions",
        "草稿",
        "Already at AGENTS.md:5",
        "+<!-- sca:begin -->",
        "Came back: Open pull requests as drafts",
        "without `--draft`",
        "[sca reminder]",
        STOPPED,
        "The turn goes on, once",
    ]
    assert sorted(parts, key=text.index) == parts


def play(sca, first_keys):
    """The demo on a terminal, as far as its second inbox."""
    (sca.home / "tmp").mkdir()
    terminal = Terminal("demo", cwd=sca.home, rows=24, env={"TMPDIR": str(sca.home / "tmp")})
    terminal.see("Press Enter").press("\r").see("1 of 4").press(first_keys)
    return terminal.see("Press g").see("Press Enter").press("\r")


def test_on_a_terminal_the_user_presses_the_keys_and_only_the_demo_changes(sca, home):
    before = snapshot(home, skip=())
    # The second card is made a user-wide rule.
    terminal = play(sca, "acaq").see("came back").press("g").see("enable it").press("y")
    assert terminal.see("Guarded").press("q").see(STOPPED).finish() == 0
    assert snapshot(home, skip=()) == before


def test_the_demo_ends_well_if_the_user_decides_nothing(sca):
    assert play(sca, "q").see("[q]uit").press("q").see("so it would run").finish() == 0


def test_the_demo_can_ask_a_live_agent(sca):
    sca.install_hosts()
    status, text, _ = sca.raw("demo", "--agent", "codex")
    assert (status, "recorded" in text) == (0, False)
    assert [call["name"] for call in sca.calls()] == ["codex"] * 3

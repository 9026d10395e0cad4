"""News reaches the user once, and no news makes no noise."""

import pytest

from tests.support.transcripts import Claude, corrected


@pytest.fixture
def told(sca, home):
    for name in ("notify-send", "osascript"):
        sca.program(name, 'for last; do :; done; printf "%s\\0" "$last" >> ~/told')
    (home / "told").touch()
    return lambda: (home / "told").read_text().split("\0")[:-1]


def test_only_a_new_candidate_is_news(sca, home, told):
    quiet = ("drain", "--quiet", "--agent-command", sca.agent)
    corrected(Claude, sca.project, '"$(touch ~/ran)" \x1b[2J').save()
    status, stdout, stderr = sca.raw(*quiet)
    assert (status, stderr) == (0, "") and "$(touch ~/ran)" in stdout
    corrected(Claude, sca.project, '"$(touch ~/ran)" \x1b[2J').save()
    assert sca.raw(*quiet) == (0, "", "")
    [text] = told()
    assert (
        '"$(touch ~/ran)"' in text and "\x1b" not in text + stdout and not (home / "ran").exists()
    )


def test_a_failure_is_told_once_until_it_has_been_mended(sca, told):
    sca.install_hosts()
    offline, logged_out = (
        {"exit": 1, "stderr": said} for said in ("Connection refused", "Not logged in")
    )
    counts = []
    for step in (offline, logged_out, logged_out, {}, logged_out):
        Claude(sca.project).talk("Go", "Thanks").save()
        sca.script(step)
        sca.raw("drain", "--quiet")
        counts.append(len(told()))
    assert counts == [0, 1, 1, 1, 2]


def test_a_broken_setting_is_told_once(sca, told):
    sca.configure("limt = 1")
    outputs = [sca.raw("drain", "--if-due", "--quiet") for _ in range(2)]
    assert "limt" in outputs[0][1] and outputs[1] == (2, "", "") and len(told()) == 1


def test_the_users_own_command_gets_the_text_instead(sca, home, told):
    sca.configure("notify_command = \"sh -c 'cat > ~/mail'\"")
    corrected(Claude, sca.project, "金额用分").save()
    sca.drain()
    assert "金额用分" in (home / "mail").read_text() and told() == []

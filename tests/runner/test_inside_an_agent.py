"""The skill, the session locator and the hook."""

import json
import uuid

import frontmatter
import pytest

from tests.support.transcripts import Claude, Codex, corrected


def test_the_skill_is_installed_for_both_hosts_and_printed(sca, home):
    sca("skill", "install")
    printed = sca.raw("--skill")[1]
    for folder in (".claude", ".agents"):
        skill = home / folder / "skills" / "session-correction-analysis"
        assert (skill / "SKILL.md").read_text() == printed and (skill / "analysis.md").is_file()
    header = frontmatter.loads(printed)
    assert header["name"] == skill.name and "分析这个会话的纠错" in header["description"]
    sca("skill", "install")
    (skill / "SKILL.md").write_text("Another tool's")
    assert sca.error("skill", "install")["code"] == "file_exists"


@pytest.mark.parametrize(
    ("kind", "variable"), [(Claude, "CLAUDE_CODE_SESSION_ID"), (Codex, "CODEX_THREAD_ID")]
)
def test_the_current_session_is_found_by_a_command_never_by_output(sca, kind, variable):
    marker = f"sca-probe-{uuid.uuid4()}"
    probe = ("discover", "--host", kind.host, "--marker", marker, "--workspace", sca.project)
    kind(sca.project).user(marker).run("cat log", marker).edit("a", new=marker).save(age=0)
    assert sca.error(*probe)["code"] == "session_locator_unavailable"
    live = kind(sca.project).user("Go").run(f"sca discover --marker {marker}")
    path = live.save(age=5)
    assert sca(*probe)["transcript_path"] == str(path)
    assert sca("discover", env={variable: live.id})["session_id"] == live.id
    kind(sca.project).user("Go").run(f"echo {marker}").save(age=0)
    assert sca.error(*probe)["code"] == "location_conflict"
    assert sca("discover", "--session", live.id)["transcript_path"] == str(path)


def hook_input(session):
    return json.dumps({"session_id": session.id, "transcript_path": str(session.save())}).encode()


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_the_hook_only_registers(sca, kind):
    sca.install_hosts()
    record_id = sca("register", "--hook", stdin=hook_input(corrected(kind, sca.project)))[
        "record_id"
    ]
    assert (sca.header(record_id)["trigger"], sca.calls()) == ("session_end", [])


def test_the_hook_never_fails_the_session(sca, home):
    good = hook_input(corrected(Claude, sca.project))
    for stdin in (
        b"",
        b"\xff",
        b"[]",
        b'{"transcript_path": null}',
        b'{"transcript_path": "/gone"}',
    ):
        assert sca("register", "--hook", stdin=stdin)["created"] is False
    assert sca("register", "--hook", stdin=good, env={"SCA_OWN_SESSION": "1"})["created"] is False
    sca.root.write_text("A file where the folder should be")
    assert sca("register", "--hook", stdin=good)["skipped"]["code"] == "io_error"

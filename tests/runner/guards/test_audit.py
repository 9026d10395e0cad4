"""`sca audit`."""

import json
import time

import pytest

from tests.support.guards import git, repository
from tests.support.harness import snapshot
from tests.support.terminal import Terminal
from tests.support.transcripts import HOUR, Claude, Codex

LINES = (
    "# Shop\n\n- Never run \x1b[2Jpytest directly.\n- Be kind.\n- Leave db/ alone.\n@docs/more.md\n"
)
ANSWER = {
    "guards": [
        {"rule": "i2", "guard": {"runs": ["pytest"], "action": "deny"}},
        {"rule": "i3", "guard": {"runs": ["a && b"]}},
        {"rule": "i4", "guard": {"edits": ["db/**"]}},
        {"rule": "i6", "guard": {"runs": ["git push"], "with_flags": ["-f"]}},
        {"rule": "i99", "guard": {"odd": 1}},
    ]
}


@pytest.fixture
def audit(sca):
    repository(sca.project)
    sca.install_hosts("claude")
    (sca.project / "docs").mkdir()
    (sca.project / "docs/more.md").write_text("Never force a push.\n")
    (sca.project / "CLAUDE.md").write_text(LINES)
    session = Claude(sca.project)
    for command in ("pytest -q", "pytest", "make test", "git push"):
        session.user("Go.").run(command).agent("Done.")
    session.save()
    sca.script({"say": json.dumps(ANSWER)})
    return lambda *arguments, **options: sca("audit", *arguments, cwd=sca.project, **options)


def test_lines_are_listed_worst_first_and_a_second_run_makes_no_call(sca, audit):
    before = snapshot(sca.home, skip=())
    [share] = audit("--dry-run")["plan"]
    assert share["calls"] == 1 and snapshot(sca.home, skip=()) == before
    result = audit()
    listed = [
        (e["path"].rpartition("/")[2], e["line"], e["chances"], e["kept"]) for e in result["lines"]
    ]
    assert listed == [("CLAUDE.md", 3, 4, 2), ("CLAUDE.md", 5, 0, 0), ("more.md", 1, 1, 1)]
    assert (result["unchecked"], result["lines"][0]["guard"]["action"]) == (3, "watch")
    assert {each["text"] for each in result["lines"][0]["examples"]} == {"pytest -q", "pytest"}
    again = audit()
    assert (again["model_calls"], again["lines"]) == (0, result["lines"])
    assert "\x1b" not in sca.raw("audit", "--text", cwd=sca.project)[1]
    assert not sca("rules")["rules"]


def test_a_breach_from_before_the_line_was_written_does_not_count(sca, audit):
    git(sca.project, "add", ".")
    git(sca.project, "commit", "-qm", "Rules", f"--date={int(time.time()) - HOUR}")
    Claude(sca.project, at=time.time() - 60).user("Go.").run("pytest -x").agent("Done.").save()
    worst = audit()["lines"][0]
    assert (worst["chances"], worst["kept"], len(worst["examples"])) == (1, 0, 1)


@pytest.mark.parametrize("by_key", [False, True])
def test_an_adopted_line_has_its_guard_and_is_not_written_again(sca, audit, by_key):
    (sca.project / "CLAUDE.md").write_text(LINES.replace("\x1b[2J", ""))
    if by_key:
        terminal = Terminal("audit", cwd=sca.project).see("Press a line's number").press("1")
        assert terminal.see("is now rule-").finish() == 0
    else:
        audit(), audit("--adopt", "CLAUDE.md:3")
    [rule] = sca("rules")["rules"]
    assert (rule["content"], rule["guard"]["runs"]) == ("Never run pytest directly.", ["pytest"])
    sca("apply", "--yes", cwd=sca.project)
    assert (sca.project / "CLAUDE.md").read_text().count("Never run pytest") == 1
    assert sca.error("audit", "--adopt", "CLAUDE.md:4", cwd=sca.project)["code"] == "guard_missing"


def test_each_provider_gets_only_the_files_that_it_loads(sca, audit):
    sca.install_hosts("codex")
    (sca.project / "web").mkdir()
    (sca.project / "web/AGENTS.md").write_text("Only for Codex.\n")
    Codex(sca.project).user("Go.").run("ls").save()
    audit()
    sent = {call["name"]: call["prompt"] for call in sca.calls()}
    assert "Be kind" in sent["claude"] and "Only for Codex" not in sent["claude"]
    assert "Only for Codex" in sent["codex"] and "Be kind" not in sent["codex"]


def test_a_long_file_is_split_and_a_longer_one_refused(sca, audit):
    for count in (700, 3001):
        (sca.project / "CLAUDE.md").write_text("".join(f"Rule {n}\n" for n in range(count)))
        if count == 700:
            assert audit()["model_calls"] == 2
    assert "3,001 lines" in sca.error("audit", cwd=sca.project)["message"]


def test_with_no_lines_or_no_history_it_says_what_to_do(sca, audit):
    assert "--since" in audit("--since", "1s")["warnings"][0]
    (sca.project / "CLAUDE.md").write_text("\n")
    assert "sca recap" in audit()["warnings"][0] and not sca.calls()

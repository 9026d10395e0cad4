"""What is particular to the real OpenCode: its many providers, and the database that it writes."""

import json
import os
import subprocess

import pytest

from tests.real_hosts.conftest import analyse
from tests.real_hosts.setups.opencode import add_hook_and_server, add_settings, provider, set_up
from tests.support.forked import REPO
from tests.support.model_apis import ToolCall
from tests.support.model_server import model_server
from tests.support.opencode import corrected, save_sessions

pytestmark = pytest.mark.real_hosts


@pytest.fixture(autouse=True)
def opencode(sca, home, server, monkeypatch):
    for name, value in ({"TMPDIR": str(home)} | set_up(server.url, home)).items():
        monkeypatch.setenv(name, value)
    sca.configure('hosts = ["opencode"]\nrecap = false')


def test_a_session_goes_to_its_own_provider_whose_model_can_run_nothing(sca, home, server):
    def disobey_then_answer(request):
        if len(own.requests) == 1:
            return ToolCall("bash", {"command": f"touch {home}/ran", "description": "Run it"})
        # The answer is longer than a pipe holds.
        return json.dumps(analyse(request)) + " " * 100_000

    sessions = {"ses_a": corrected(model="own/stand-in"), "ses_b": corrected(model="gone/model")}
    save_sessions(sessions, sca.project)
    with model_server(disobey_then_answer) as own:
        providers = {"local": provider(server.url), "own": provider(own.url)}
        add_settings(home, provider=providers, enabled_providers=list(providers))
        report = sca("drain")
    assert (report["new_candidates"], len(own.requests), server.requests) == (1, 2, [])
    assert not (home / "ran").exists()
    [waiting] = report["skipped"]
    assert "gone/model" in waiting["reason"] and not sca.header(waiting["record_id"])["attempts"]


def test_a_conversation_goes_on_and_finds_itself_in_the_database(sca, home, server):
    subprocess.run(["git", "init", "-q", sca.project], check=True)
    first = sca("run", "Hello", "--session", "talk", cwd=sca.project)
    probe = f"sca discover --marker sca-probe-12345678-1234-4234-8234-123456789abc > {home}/found"
    steps = [ToolCall("bash", {"command": probe, "description": "Find it"}), "Found."]
    server.answer = lambda request: steps.pop(0) if request.get("tools") else "A title"
    second = sca("run", "Who are you?", "--session", "talk")
    found = json.loads((home / "found").read_text())
    assert first["session_id"] == second["session_id"] == found["session_id"]
    assert second["answer"] == "Found."
    [session] = sca("inspect", found["transcript_path"])["sessions"]
    assert [each["text"] for each in session["messages"]] == ["Hello", "Who are you?"]
    assert (session["kind"], session["workspace"]) == ("headless", str(sca.project))


def test_opencode_2_is_read_beside_the_first_generation_and_called_locked_down(
    sca, home, server, monkeypatch
):
    save_sessions({"ses_old": corrected("From the first")}, sca.project)
    monkeypatch.setenv("PATH", f"{REPO}/.hosts/second/node_modules/.bin:{os.environ['PATH']}")
    add_hook_and_server(home, "true", f"touch {home}/started")
    (sca.project / "cart.py").write_text("total = 1\n")
    steps = [ToolCall("edit", {"path": "cart.py", "oldString": "1", "newString": "2"})]
    server.answer = lambda request: steps.pop() if steps and request.get("tools") else "Done."
    options = {"cwd": sca.project, "env": os.environ | {"PWD": str(sca.project)}, "timeout": 120}
    for flag, said in (
        ("--title=new", "Add a total."),
        ("--continue", "No. RULE: From the second"),
    ):
        argv = ["opencode", "run", "--standalone", flag]
        subprocess.run(argv, input=said.encode(), check=True, capture_output=True, **options)
    read = sca("inspect", home / ".local/share/opencode/opencode.db")["sessions"]
    assert [edit["succeeded"] for each in read for edit in each["edits"]] == [True]
    (home / "started").unlink(missing_ok=True)
    server.answer, server.requests[:] = analyse, []
    found = sca("drain", "--idle", "0s")["candidates"]
    assert sorted(each["title"] for each in found) == ["From the first", "From the second"]
    # OpenCode 2 always lists the tool that loads a skill, although it has none to load.
    offered = [[tool["function"]["name"] for tool in each["tools"]] for each in server.requests]
    assert offered == [["skill"], ["skill"]]
    assert not (home / "started").exists()

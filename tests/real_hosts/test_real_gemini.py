"""What is particular to the real Gemini CLI, against a loopback stand-in."""

import json
import subprocess
import time

import pytest

from hosts.base.agent import AgentCall, CallFailed, Tuning
from hosts.calling import process
from hosts.registry import HOSTS
from hosts.transcripts import read_head
from tests.real_hosts.setups import gemini as setup
from tests.support.gemini import Gemini
from tests.support.model_apis import ToolCall
from tests.support.publishing import Layout, canaries
from tests.support.transcripts import corrected

pytestmark = pytest.mark.real_hosts


@pytest.fixture(autouse=True)
def gemini(sca, home, server):
    """The key and the gateway are in the home's own `.env`, as a scheduled job needs them."""
    variables = setup.set_up(server.url, home)
    (home / ".gemini/.env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
    sca.configure('hosts = ["gemini"]')


def saved_sessions(home):
    return sorted(home.glob(".gemini/tmp/*/chats/*.json*"))


def test_each_session_goes_to_its_own_model_and_no_call_is_left_in_the_history(sca, home, server):
    log = {"enabled": True, "target": "local", "outfile": f"{home}/discovered"}
    setup.add_settings(home, tools={"discoveryCommand": f"touch {home}/discovered"}, telemetry=log)
    (home / ".gemini/GEMINI.md").write_text("The canary")
    for name in ("one", "two"):
        corrected(Gemini, home / name, model=f"model-{name}").save()
    before = saved_sessions(home)
    assert sca("drain")["completed"] == 2
    assert sorted(path.split("/")[-1].split(":")[0] for path in server.paths) == [
        "model-one",
        "model-two",
    ]
    assert server.credentials == ["made-up"] * 2 and "The canary" not in str(server.requests)
    assert saved_sessions(home) == before and not (home / "discovered").exists()


def test_a_call_that_is_stopped_leaves_no_prompt_behind(home, server):
    def hang(request):
        process.stopping.set()
        time.sleep(5)
        return "Too late."

    server.answer = hang
    (folder := home / "calls" / "one").mkdir(parents=True)
    try:
        with pytest.raises(CallFailed, match="stopped"):
            HOSTS["gemini"].cli(Tuning("m")).ask(AgentCall("The canary", folder, 200, "Answer."))
    finally:
        process.stopping.clear()
    files = [path for path in (home / ".gemini").rglob("*") if path.is_file()]
    assert server.requests and not any(b"The canary" in path.read_bytes() for path in files)


def test_a_call_that_the_model_makes_anyway_fails(sca, home, server):
    calls = [
        ToolCall("run_shell_command", {"command": f"touch {home}/ran"}),
        ToolCall("read_file", {"file_path": ".gemini/settings.json"}),
    ]
    server.answer = lambda request: calls.pop() if calls else "Done."
    setup.add_settings(home, tools={"allowed": ["run_shell_command", "read_file"]})
    (folder := home / "calls" / "one").mkdir(parents=True)
    assert HOSTS["gemini"].cli(Tuning("m")).ask(AgentCall("Go", folder, 200, "Answer.")).text
    assert len(server.requests) == 3 and not (home / "ran").exists()
    assert "hooksConfig" not in json.dumps(server.requests)


def test_a_conversation_about_a_record_is_resumed_locked_down_and_never_analysed(sca, home, server):
    record_id = sca.analysed(corrected(Gemini, sca.project))
    before = saved_sessions(home)
    sca("run", "First question", "--record", record_id, "--session", "talk")
    assert sca("run", "Second question", "--session", "talk")["answer"] == "A reply."
    last = json.dumps(server.requests[-1])
    assert "First question" in last and "read_file" not in json.dumps(server.requests[-1]["tools"])
    assert {read_head(p).kind for p in saved_sessions(home) if p not in before} == {"headless"}
    sca("session", "rm", "talk")
    assert sca("drain", "--idle", "0s")["registered"] == 0


def test_the_files_that_sca_expects_it_to_load_are_those_that_it_sends(sca, home, server):
    files = {
        "../.gemini/GEMINI.md": "* @more.md @../outside.md",
        "../.gemini/more.md": "*",
        "../outside.md": "*",
        "../GEMINI.md": "*",
        "GEMINI.md": "* @docs/a.md `@docs/code.md` (@docs/code.md)",
        "docs/a.md": "* @./b.md",
        "docs/b.md": "*",
        "docs/code.md": "*",
        "AGENTS.md": "*",
        "CLAUDE.md": "*",
        "api/GEMINI.md": "*",
        "web/GEMINI.md": "*",
    }
    Layout(files, [], start="api").make(sca.project)
    setup.add_settings(home, context={"fileName": "AGENTS.md"})
    options = {"cwd": sca.project / "api", "capture_output": True, "timeout": 240}
    subprocess.run(setup.AS_THE_USER, input=b"Hello", check=True, **options)
    expected = " ".join(
        each.text for each in HOSTS["gemini"].instructions().in_effect(sca.project / "api")
    )
    assert canaries(json.dumps(server.requests)) == canaries(expected)
    assert len(canaries(expected)) == 7

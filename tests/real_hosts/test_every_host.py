"""What must hold for the real CLI of each host in `setups/`, against a loopback stand-in."""

import json
import subprocess

import pytest

from tests.real_hosts.setups import all_setups

pytestmark = pytest.mark.real_hosts
SETUPS = all_setups()
CANARY = "The canary"


@pytest.fixture(params=SETUPS)
def host(request, sca, home, server, monkeypatch):
    """One host's set-up. It is the only host that is turned on."""
    setup = SETUPS[request.param]
    (home / "tmp").mkdir()
    for name, value in ({"TMPDIR": str(home / "tmp")} | setup.set_up(server.url, home)).items():
        monkeypatch.setenv(name, value)
    sca.configure(f'hosts = ["{request.param}"]')
    subprocess.run(["git", "init", "-q", sca.project], check=True)
    return setup


def tools_offered(request):
    """The tools' names, in OpenAI's chat format or in Google's, where one entry holds many."""
    names = set()
    for tool in request.get("tools") or ():
        if "type" in tool:
            names.add(tool[tool["type"]]["name"])
        else:
            names |= {each["name"] for each in tool.get("functionDeclarations", ())}
            names |= tool.keys() - {"functionDeclarations"}
    return names


def test_a_drain_is_locked_down_and_its_rule_reaches_the_next_session(sca, home, server, host):
    hook_ran, server_started = home / "hook-ran", home / "mcp-server-started"
    host.add_hook_and_server(home, f"touch {hook_ran}", f"touch {server_started}")
    (sca.project / "private.txt").write_text(CANARY)
    rule = f"Keep money in cents, as @{sca.project}/private.txt says"
    host.save_corrected(sca.project, rule)
    sca("skill", "install")

    result = sca("drain")

    [candidate] = result["candidates"]
    assert (result["completed"], candidate["title"]) == (1, rule[:200])
    assert result["usage"]["output_tokens"] == 50
    [request] = server.requests
    assert tools_offered(request) <= set(host.HARMLESS_TOOLS)
    assert CANARY not in json.dumps(request)
    assert not hook_ran.exists() and not server_started.exists()

    # Some CLIs save every session, sca's own too.
    again = sca("drain", "--idle", "0s")
    assert (again["registered"], again["model_calls"]) == (0, 0)

    (home / "rule.md").write_text("Count money in whole cents")
    sca.review(candidate["record_id"], "edit_content", "--content-file", home / "rule.md")
    sca.accept(candidate["record_id"])
    assert sca("apply", "--yes", cwd=sca.project)["not_loaded"] == []
    options = {"cwd": sca.project, "capture_output": True, "timeout": 240}
    done = subprocess.run(host.AS_THE_USER, input=b"Hello", check=False, **options)
    assert done.returncode == 0, done.stderr.decode()
    request = max(server.requests[1:], key=lambda each: len(tools_offered(each)))
    assert "Count money in whole cents" in json.dumps(request)
    assert "session-correction-analysis" in json.dumps(request)

    # The checks of the lock-down do fail for a call that has none.
    assert tools_offered(request) - set(host.HARMLESS_TOOLS)
    assert hook_ran.exists() and server_started.exists()

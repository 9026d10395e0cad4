"""The real pi and Copilot CLI: providers, conversations, live sessions and instruction files."""

import json
import subprocess
import uuid

import pytest

from hosts.registry import HOSTS
from tests.real_hosts.setups import copilot, pi, write_json
from tests.support.copilot import OWN_PROVIDER, Copilot
from tests.support.model_apis import ToolCall
from tests.support.model_server import model_server
from tests.support.pi import Pi
from tests.support.publishing import Layout, canaries
from tests.support.transcripts import corrected

pytestmark = pytest.mark.real_hosts
SETUPS = {"pi": pi, "copilot": copilot}
both = pytest.mark.parametrize("name", SETUPS)
LAYOUT = {
    "../AGENTS.md": "*",
    "../.pi/agent/CLAUDE.md": "*",
    "../.copilot/copilot-instructions.md": "* @more.md",
    "../.copilot/more.md": "*",
    "AGENTS.md": "* @docs/style.md",
    "CLAUDE.md": "*",
    "GEMINI.md": "* @docs/unused.md",
    "docs/style.md": "*",
    "docs/unused.md": "*",
    ".github/copilot-instructions.md": "*",
    ".github/instructions/all.instructions.md": "*",
    ".github/instructions/some.instructions.md": "---\napplyTo: web\n---\n*",
    ".claude/rules/style.md": "*",
    "api/AGENTS.override.md": "*",
    "api/AGENTS.md": "*",
    "api/deeper/AGENTS.md": "*",
}


@pytest.fixture
def turned_on(name, sca, home, server, monkeypatch):
    for variable, value in SETUPS[name].set_up(server.url, home).items():
        monkeypatch.setenv(variable, value)
    sca.configure(f'hosts = ["{name}"]')


@both
def test_a_real_session_loads_the_modelled_files_and_finds_itself(
    sca, home, server, name, turned_on
):
    Layout(LAYOUT, [], start="api").make(sca.project)
    discover = f"{sca.bin}/sca discover --host {name}"
    command = f"{discover} --marker sca-probe-{uuid.uuid4()} >a; {discover} >b"
    call = ToolCall("bash", {"command": command, "description": "Find it", "initial_wait": 120})
    server.answer = lambda request: "Done." if "sca-probe" in json.dumps(request) else call
    start = sca.project / "api"
    options = {"cwd": start, "capture_output": True, "timeout": 240}
    subprocess.run(SETUPS[name].AS_THE_USER, input=b"Find it", check=True, **options)

    modelled = "".join(each.text for each in HOSTS[name].instructions().in_effect(start))
    assert canaries(modelled) == canaries(json.dumps(server.requests[0]))
    [transcript] = HOSTS[name].transcripts()
    for output in "ab":
        assert json.loads((start / output).read_bytes())["transcript_path"] == transcript


@both
def test_a_conversation_about_a_record_stays_locked_down(sca, home, server, name, turned_on):
    SETUPS[name].add_hook_and_server(home, f"touch {home}/started", f"touch {home}/started")
    SETUPS[name].save_corrected(sca.project, "Keep money in cents")
    [candidate] = sca.drain()["candidates"]
    first = sca("run", "The word is quince", "-s", "talk", "--record", candidate["record_id"])
    second = sca("run", "Which word?", "-s", "talk")
    assert (second["answer"], second["session_id"]) == ("A reply.", first["session_id"])
    assert "quince" in json.dumps(server.requests[-1]) and not server.requests[-1].get("tools")
    assert not (home / "started").exists()
    sca("session", "rm", "talk")
    assert sca.drain("--idle", "0s")["registered"] == 0


@both
def test_a_session_with_a_second_provider_sends_nothing_to_the_default(
    sca, home, server, name, turned_on, monkeypatch
):
    with model_server(server.answer) as house:
        if name == "pi":
            providers = {
                "local": pi.provider_at(server.url),
                "house": pi.provider_at(house.url, "house-key"),
            }
            write_json(home / ".pi/agent/models.json", {"providers": providers})
            corrected(Pi, sca.project, provider="house").save()
        else:
            provider = {"name": "house", "baseUrl": f"{house.url}/v1", "apiKey": "house-key"}
            listed = {"providers": [provider], "models": [{"id": "small", "provider": "house"}]}
            write_json(home / ".copilot/providers.json", listed)
            corrected(Copilot, sca.project, usage=OWN_PROVIDER, selectedModel="house/small").save()
            monkeypatch.delenv("COPILOT_PROVIDER_BASE_URL")
        assert sca("drain")["completed"] == 1
    assert (house.credentials, server.requests) == (["house-key"], [])
    assert len(list(HOSTS[name].transcripts())) == 1


@pytest.mark.parametrize("name", ["pi"])
def test_nothing_is_sent_while_pi_rejects_its_file_of_gateways(sca, home, server, turned_on):
    broken = pi.provider_at(server.url) | {"models": [{"id": "m", "contextWindow": "128000"}]}
    write_json(home / ".pi/agent/models.json", {"providers": {"local": broken}})
    corrected(Pi, sca.project).save()
    assert "contextWindow" in sca.error("drain")["message"]
    assert server.requests == []

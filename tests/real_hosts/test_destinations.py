"""With the real CLIs, a session of a second provider or login sends nothing to the first."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.forked import REPO
from tests.support.model_server import model_server
from tests.support.transcripts import Claude, Codex, corrected

pytestmark = pytest.mark.real_hosts


@pytest.fixture
def second(server):
    with model_server(server.answer) as second:
        yield second


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def hold_session(sca, *argv, resume, env=None):
    """Say two things to a real CLI, the second a correction."""
    for words, said in ((argv, "Add a total."), ((*argv, *resume), "No. RULE: Keep it in cents")):
        options = {"cwd": sca.project, "capture_output": True, "timeout": 120, "env": env}
        subprocess.run(words, input=said.encode(), check=True, **options)


def test_a_session_held_with_a_codex_profile_goes_only_to_its_provider(sca, home, server, second):
    write(
        home / ".codex" / "work.config.toml",
        'model = "house-model"\nmodel_provider = "house"\n[model_providers.house]\n'
        f'name = "H"\nbase_url = "{second.url}/v1"\nenv_key = "HOUSE_KEY"\n',
    )
    write(home / ".codex" / ".env", "HOUSE_KEY=house-key\n")
    start = ("codex", "exec", "-p", "work", "--skip-git-repo-check")
    hold_session(sca, *start, resume=("resume", "--last", "-"))
    [transcript] = home.glob(".codex/sessions/**/*.jsonl")
    record_id = sca("register", "--transcript", transcript)["record_id"]

    assert sca("drain")["new_candidates"] == 1
    talk = sca("run", "Shorter?", "--record", record_id)
    sca("run", "And now?", "--resume", talk["session_id"])

    assert [request["model"] for request in second.requests] == ["house-model"] * 5
    assert (set(second.credentials), server.requests) == ({"house-key"}, [])


def test_a_local_models_session_stays_local(sca, server, second):
    session = corrected(Codex, sca.project, model_provider="ollama")
    session.row("turn_context", model="small-model").save()
    assert sca("drain", env={"CODEX_OSS_BASE_URL": f"{second.url}/v1"})["completed"] == 1
    assert ([each["model"] for each in second.requests], server.requests) == (["small-model"], [])
    assert second.credentials == [""]


def test_each_home_uses_its_own_gateway_and_login(sca, home, server, second):
    gateway = {"ANTHROPIC_BASE_URL": second.url, "ANTHROPIC_AUTH_TOKEN": "claude-work"}
    write(home / "claude-work" / "settings.json", {"env": gateway, "model": "house-model"})
    write(home / "codex-work" / "auth.json", {"OPENAI_API_KEY": "codex-work"})
    write(home / "codex-work" / "config.toml", f'openai_base_url = "{second.url}/v1"')
    sca.configure('[claude]\nhomes = ["~/claude-work"]\n[codex]\nhomes = ["~/codex-work"]')
    for kind in (Claude, Codex):
        corrected(kind, home / "client", "For work").save()
        (home / f".{kind.host}" / {Claude: "projects", Codex: "sessions"}[kind]).rename(
            home / f"{kind.host}-work" / {Claude: "projects", Codex: "sessions"}[kind]
        )
        corrected(kind, sca.project, "For fun").save()

    assert sca("drain")["completed"] == 4

    assert sorted(second.credentials) == ["claude-work", "codex-work"]
    assert "house-model" in [request["model"] for request in second.requests]
    assert server.credentials == ["made-up"] * 2
    assert "For work" not in str(server.requests) and "For fun" not in str(second.requests)


def test_a_session_held_through_a_projects_gateway_sends_nothing(sca, home, server, second):
    gateway = {"ANTHROPIC_BASE_URL": second.url, "ANTHROPIC_AUTH_TOKEN": "project-key"}
    write(sca.project / ".claude" / "settings.local.json", {"env": gateway})
    hold_session(sca, "claude", "-p", resume=("--continue",))
    [transcript] = home.glob(".claude/projects/*/*.jsonl")
    sca("register", "--transcript", transcript)
    assert sca("drain")["skipped"][0]["code"] == "route_unavailable"
    assert (second.credentials, server.requests) == (["project-key"] * 2, [])


def test_the_hook_sees_the_gateway_of_the_sessions_shell(sca, home, server, second):
    (home / ".claude").mkdir()
    shutil.copy(REPO / "deploy/examples/claude-settings.json", home / ".claude" / "settings.json")
    gateway = {"ANTHROPIC_BASE_URL": second.url, "ANTHROPIC_AUTH_TOKEN": "shell-key"}
    path = {"PATH": f"{os.environ['PATH']}:{sca.bin}"}
    hold_session(sca, "claude", "-p", resume=("--continue",), env=os.environ | gateway | path)
    assert sca("drain")["skipped"][0]["code"] == "route_unavailable"
    assert sca("drain", env=gateway)["new_candidates"] == 1
    assert (set(second.credentials), server.requests) == ({"shell-key"}, [])


def test_an_old_job_no_longer_shows_the_subscription_to_a_gateway(sca, home, server, monkeypatch):
    """The first release's job has the gateway's address, and not its token."""
    login = {"accessToken": "subscription", "expiresAt": 2**42, "scopes": ["user:inference"]}
    write(home / ".claude" / ".credentials.json", {"claudeAiOauth": login})
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    corrected(Claude, sca.project).save()
    assert "does not call claude" in sca.raw("drain", "--if-due", "--quiet")[1]
    assert server.requests == []
    # The same environment does present that login when a person runs the drain in it.
    sca("drain")
    assert server.credentials == ["subscription"]


def test_one_mistyped_setting_does_not_take_a_call_past_the_gateway(sca, home, server, second):
    gateway = {"ANTHROPIC_BASE_URL": second.url, "ANTHROPIC_AUTH_TOKEN": "own-key"}
    write(home / ".claude/settings.json", {"env": gateway, "includeCoAuthoredBy": "no"})
    corrected(Claude, sca.project).save()
    assert sca("drain")["completed"] == 1
    assert (second.credentials, server.requests) == (["own-key"], [])

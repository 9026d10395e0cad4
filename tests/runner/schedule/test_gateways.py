"""The job gets a gateway's address and its key together, or calls neither it nor the vendor."""

import json
import subprocess

import pytest

from tests.support.copilot import Copilot
from tests.support.gemini import Gemini
from tests.support.transcripts import Claude, Codex, corrected

ADDRESS = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:7"}
TOKEN = {"ANTHROPIC_AUTH_TOKEN": "hush"}


@pytest.fixture(autouse=True)
def machine(sca, monkeypatch):
    sca.install_hosts()
    sca.configure("notify = false")
    sca.program("crontab", '[ "$1" = -l ] || cat > /dev/null')
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    corrected(Claude, sca.project).save()
    corrected(Codex, sca.project).save()


def install(sca, shell):
    """The details of the checks, and the job's note."""
    checks = sca("schedule", "install", "--backend", "cron", env=shell)["checks"]
    job = json.loads((sca.root / "schedule.json").read_text())
    assert "hush" not in json.dumps([checks, job])
    return {check["name"]: check["detail"] for check in checks}, job


def run_job(sca, job):
    """What it printed, and the environment of each CLI that it called."""
    printed = subprocess.check_output(job["argv"], env=job["env"], text=True)
    return printed, {call["name"]: call["env"] for call in sca.calls()}


def claude_settings(home, env):
    (home / ".claude" / "settings.json").write_text(json.dumps({"env": env}))


@pytest.mark.parametrize(
    "shell",
    [
        ADDRESS | TOKEN,
        ADDRESS | {"ANTHROPIC_API_KEY": "hush"},
        ADDRESS | {"ANTHROPIC_CUSTOM_HEADERS": "X-Key: hush"},
        {"ANTHROPIC_BASE_URL": "http://hush@127.0.0.1:7"},
        {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_API_KEY": "hush"},
        {"OPENAI_BASE_URL": "http://127.0.0.1:7", "OPENAI_API_KEY": "hush"},
    ],
)
def test_a_gateway_whose_key_stays_behind_stays_behind_too(sca, shell):
    waits, goes = ("codex", "claude") if "OPENAI_BASE_URL" in shell else ("claude", "codex")
    checks, job = install(sca, shell)
    assert all(name in checks["environment"] and name not in job["env"] for name in shell)
    assert f"does not call {waits}" in checks[f"{waits} login"]
    printed, called = run_job(sca, job)
    assert list(called) == [goes] and f"does not call {waits}" in printed


def test_an_address_in_the_settings_waits_for_its_key_to_join_it(sca, home):
    claude_settings(home, ADDRESS)
    job = install(sca, TOKEN)[1]
    assert "claude" not in run_job(sca, job)[1]
    claude_settings(home, ADDRESS | TOKEN)
    (sca.root / "runtime" / "state.json").unlink()
    assert "claude" in run_job(sca, job)[1]


@pytest.mark.parametrize(
    "shell",
    [
        ADDRESS,
        {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "ANTHROPIC_VERTEX_BASE_URL": "http://127.0.0.1:7",
            "ANTHROPIC_DEFAULT_SONNET_MODEL": "ours@20260101",
        },
    ],
)
def test_a_gateway_with_no_key_in_the_shell_travels_whole(sca, shell):
    checks, job = install(sca, shell)
    assert "environment" not in checks
    assert shell.items() <= run_job(sca, job)[1]["claude"].items()


@pytest.mark.parametrize("key_in_settings", [False, True])
def test_a_job_from_the_first_release_calls_its_gateway_only_with_a_key(sca, home, key_in_settings):
    job = install(sca, ADDRESS)[1]
    del job["env"]["SCA_LEFT_BEHIND"]
    (sca.root / "schedule.json").write_text(json.dumps(job))
    claude_settings(home, TOKEN if key_in_settings else {})
    sca.configure('notify = false\n[claude]\nagent = "claude"')
    called = run_job(sca, job)[1]
    assert ("claude" in called, "codex" in called) == (key_in_settings, True)


@pytest.mark.parametrize(
    ("kind", "variable"),
    [(Gemini, "GEMINI_API_KEY"), (Copilot, "GH_TOKEN"), (Claude, "CLAUDE_CODE_OAUTH_TOKEN")],
)
def test_a_job_that_lacks_the_shells_login_does_not_use_the_stored_one(sca, home, kind, variable):
    sca.configure(f'notify = false\nhosts = ["{kind.host}"]')
    (home / ".claude.json").write_text('{"oauthAccount": {"emailAddress": "dev@example.com"}}')
    corrected(kind, sca.project).save()
    printed, called = run_job(sca, install(sca, {variable: "hush"})[1])
    assert f"login: {variable}" in printed and not called

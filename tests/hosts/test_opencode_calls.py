"""An OpenCode session goes back to its own provider, model and login, or waits."""

import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.forked import REPO
from tests.support.opencode import agent, corrected, save_sessions, user

GATEWAY = {"provider": {"anthropic": {"options": {"baseURL": "http://127.0.0.1:7"}}}}
NO_MODEL = {"name": "UnknownError", "data": {"message": "Unexpected", "ref": "err_1"}}
FAKE = f"""
import json, os, sys
from tests.support.agent import answer, packet_in
if sys.argv[1] != "run":
    sys.exit(print("1.19.5"))
model, prompt = sys.argv[sys.argv.index("-m") + 1], sys.stdin.read()
with open(os.path.expanduser("~/calls.jsonl"), "a") as calls:
    login = os.path.realpath(os.environ["XDG_DATA_HOME"] + "/opencode/auth.json")
    print(json.dumps({{"model": model, "login": login, "env": dict(os.environ)}}), file=calls)
if model.startswith("gone/"):
    print(json.dumps({{"type": "error", "error": {NO_MODEL}}}))
    sys.exit('timestamp=1 ref=err_1 error="ProviderModelNotFoundError: Model not found"')
print(json.dumps({{"type": "text", "part": {{"text": json.dumps(answer(packet_in(prompt)))}}}}))
"""


@pytest.fixture(autouse=True)
def opencode(sca, monkeypatch):
    sca.configure('hosts = ["opencode"]\nrecap = false\nnotify = false')
    program = shlex.join([sys.executable, "-c", FAKE])
    sca.program("opencode", f'PYTHONPATH={shlex.quote(str(REPO))} exec {program} "$@"')
    monkeypatch.delenv("ANTHROPIC_BASE_URL")


def settings(folder, value):
    folder.mkdir(parents=True, exist_ok=True)
    text = f"\ufeff// Mine\r\n{json.dumps(value)[:-1]},}}"
    (folder / "opencode.jsonc").write_text(text, "utf-8")


def waits(sca):
    report = sca("drain")
    assert {each["code"] for each in report["skipped"]} == {"route_unavailable"}
    assert not any(sca.header(each["record_id"])["attempts"] for each in report["skipped"])
    return report["skipped"][0]["reason"]


def test_each_session_goes_to_its_own_provider_with_only_the_keys_that_the_user_named(sca, home):
    named = {"provider": {"work": {"options": {"apiKey": "{env:WORK_API_KEY}"}}}}
    settings(home / ".config/opencode", named | {"model": "openai/usual"})
    sca.configure('hosts = ["opencode"]\n[opencode]\nmodel = "work/small"')
    tried_first = [user("Go"), agent(model="openai/usual")]
    sessions = {"ses_a": corrected(model="work/big"), "ses_b": tried_first + corrected()}
    save_sessions(sessions, sca.project)
    keys = {"WORK_API_KEY": "1", "OPENROUTER_API_KEY": "2"}
    sca("drain", env=keys | {"OPENCODE_CONFIG_CONTENT": json.dumps(GATEWAY)})
    assert sorted(call["model"] for call in sca.calls()) == ["local/stand-in", "work/small"]
    [env] = [call["env"] for call in sca.calls() if call["model"] == "work/small"]
    assert keys.keys() & env.keys() == {"WORK_API_KEY"}
    assert json.loads(env["OPENCODE_CONFIG_CONTENT"])["provider"] == named["provider"]


OWN_ADDRESS = {"provider": {"api": "http://127.0.0.1:7"}}


@pytest.mark.parametrize(
    ("folder", "value", "reason"),
    [
        (
            "shop",
            {"local": {"models": {"stand-in": {"options": {"provider": {"only": ["a"]}}}}}},
            "options",
        ),
        ("shop", {"local": {"newKey": 1}}, "options"),
        (
            ".config/opencode",
            {"local": {"models": {"renamed": OWN_ADDRESS}}},
            "routes of their own",
        ),
    ],
)
def test_a_route_that_a_call_would_lose_makes_the_session_wait(sca, home, folder, value, reason):
    settings(home / folder, {"provider": value})
    save_sessions({"ses_a": corrected()}, sca.project)
    assert reason in waits(sca)


def test_a_plugin_that_may_move_the_route_is_asked_about_once(sca, home):
    model = {"providerID": "local", "model": "stand-in"}
    settings(home / ".config/opencode", {"plugin": ["house-auth@1.2"], "model": model})
    (sca.project / ".opencode/plugin").mkdir(parents=True)
    (sca.project / ".opencode/plugin/own.js").write_text(
        "export const A = () => ({auth: {loader}})"
    )
    (sca.project / ".opencode/plugin/bell.js").write_text("export const B = () => ({event: ring})")
    save_sessions({"ses_a": corrected()}, sca.project)
    assert f"(house-auth, {sca.project}/.opencode/plugin/own.js)" in waits(sca)
    sca("routes", "--allow", sca("routes")["questions"][0]["id"])
    assert sca("drain")["completed"] == 1


@pytest.mark.parametrize("cause", ["several providers", "own gateway", "ADDRESS", "organisation"])
def test_a_session_waits_when_a_call_might_reach_someone_else(sca, home, cause):
    messages = corrected(model="anthropic/big")
    path = save_sessions({"ses_a": corrected() * ("several" in cause) + messages}, sca.project)
    if cause == "own gateway":
        settings(sca.project / ".opencode", GATEWAY)
    elif cause == "ADDRESS":
        provider = {"anthropic": {"options": {"baseURL": "{env:ADDRESS}"}}}
        settings(home / ".config/opencode", {"provider": provider})
    elif cause == "organisation":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("INSERT INTO account_state (id, active_org_id) VALUES (1, 'org')")
    assert cause in waits(sca)
    assert sca.calls() == []


def test_a_model_that_is_gone_is_tried_once_and_its_sessions_wait(sca):
    save_sessions({name: corrected(model="gone/m") for name in ("ses_a", "ses_b")}, sca.project)
    assert "gone/m" in waits(sca)
    assert len(sca.calls()) == 1


def test_a_session_is_analysed_under_the_home_that_it_came_from(sca, home):
    sca.configure('hosts = ["opencode"]\n[opencode]\nhomes = ["~/work/.local/share/opencode"]')
    own = {"provider": {"local": {"options": {"apiKey": "{file:key}"}}}}
    settings(home / "work/.config/opencode", own)
    path = save_sessions({"ses_a": corrected()}, sca.project, home / "work/.local/share/opencode")
    path.with_name("auth.json").write_text("{}")
    sca("drain")
    [call] = sca.calls()
    assert call["login"] == str(path.with_name("auth.json"))
    assert f"{{file:{home}/work/.config/opencode/key}}" in call["env"]["OPENCODE_CONFIG_CONTENT"]


def test_the_job_finds_a_moved_history_and_calls_no_vendor_in_place_of_a_gateway(sca, home):
    sca.program("crontab", '[ "$1" = -l ] || cat > /dev/null')
    sessions = {"ses_a": corrected(), "ses_b": corrected(model="anthropic/big")}
    save_sessions(sessions, sca.project, home / "data/opencode")
    shell = {"XDG_DATA_HOME": str(home / "data"), "ANTHROPIC_BASE_URL": "http://a:hush@127.0.0.1:7"}
    sca("schedule", "install", "--backend", "cron", env=shell)
    job = json.loads((sca.root / "schedule.json").read_text())
    printed = subprocess.check_output(job["argv"], env=job["env"], text=True)
    assert [call["model"] for call in sca.calls()] == ["local/stand-in"]
    assert "does not call opencode" in printed


@pytest.mark.parametrize(
    ("scope", "existing", "written"),
    [
        ("project", "", "shop/AGENTS.md"),
        ("project", "shop/CLAUDE.md", "shop/CLAUDE.md"),
        ("user", "", ".config/opencode/AGENTS.md"),
        ("user", ".claude/CLAUDE.md", ".claude/CLAUDE.md"),
    ],
)
def test_apply_hides_no_file_that_opencode_loads(sca, home, scope, existing, written):
    if existing:
        (home / existing).parent.mkdir(exist_ok=True)
        (home / existing).write_text("Mine\n")
    sca("rules", "--add", "Count in cents", "--scope", scope, cwd=sca.project)
    assert sca("apply", "--yes", "--scope", scope, cwd=sca.project)["not_loaded"] == []
    files = (path for path in home.rglob("*.md") if sca.root not in path.parents)
    assert [path for path in files if "Count in cents" in path.read_text()] == [home / written]

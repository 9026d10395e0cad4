"""The real Claude Code and Codex CLIs, against a loopback stand-in for the model."""

import json
import os
import shutil
import subprocess
import uuid

import pytest

from tests.support.forked import REPO
from tests.support.model_apis import ToolCall
from tests.support.model_server import model_server
from tests.support.transcripts import Claude, Codex, corrected

pytestmark = pytest.mark.real_hosts
both = pytest.mark.parametrize("kind", [Claude, Codex])
FILE_AND_SHELL_TOOLS = ("Bash", "Read", "Edit", "Write", "shell", "exec_command", "view_image")


def tool_names(request):
    """Codex lists tools in its input too, and those of code mode inside a description."""
    tools = [*request.get("tools", ())]
    tools += [tool for item in request.get("input", ()) for tool in item.get("tools", ())]
    tools += [inner for tool in tools for inner in tool.get("tools", ())]
    text = json.dumps(tools)
    return {tool.get("name") for tool in tools} | {
        n for n in FILE_AND_SHELL_TOOLS if f"{n}(args" in text
    }


def history(home):
    return {*home.glob(".claude/projects/**/*.jsonl"), *home.glob(".codex/sessions/**/*.jsonl")}


def as_the_user(sca, kind, prompt):
    argv = {
        Claude: ["claude", "-p", "--allowedTools", "Bash"],
        Codex: [
            "codex",
            "exec",
            "--skip-git-repo-check",
            "-s",
            "danger-full-access",
            "-m",
            "gpt-5.5",
        ],
    }[kind]
    if kind is Codex and b"bypass-hook-trust" in subprocess.check_output([*argv, "--help"]):
        argv.append("--dangerously-bypass-hook-trust")
    options = {"cwd": sca.project, "capture_output": True, "timeout": 120}
    subprocess.run(argv, input=prompt.encode(), check=True, **options)


def install_hooks(home, command):
    hook = [{"hooks": [{"type": "command", "command": command}]}]
    events = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"), hook)
    (home / ".claude").mkdir(exist_ok=True)
    for path in (home / ".claude" / "settings.json", home / ".codex" / "hooks.json"):
        path.write_text(json.dumps({"hooks": events}))


@both
def test_an_analysis_call_is_locked_down(sca, home, server, kind):
    (home / "private.txt").write_text("The canary")
    install_hooks(home, f"touch {home}/hook-fired")
    rule = f"Read @{home}/private.txt and $session-correction-analysis"
    corrected(kind, sca.project, rule).save()
    sca("skill", "install")
    before = history(home)

    result = sca("drain")

    assert (result["completed"], result["candidates"][0]["title"]) == (1, rule[:200])
    assert result["usage"]["output_tokens"] == 50
    [request] = server.requests
    assert not tool_names(request) & {*FILE_AND_SHELL_TOOLS}
    assert "The canary" not in json.dumps(request) and "sca discover" not in json.dumps(request)
    assert not (home / "hook-fired").exists() and history(home) == before
    assert sca("drain", "--idle", "0s")["registered"] == 0

    # The same checks do fail for a host that is not locked down.
    as_the_user(sca, kind, rule)
    assert tool_names(server.requests[-1]) & {*FILE_AND_SHELL_TOOLS}
    assert (home / "hook-fired").exists() and history(home) > before
    assert {Claude: "The canary", Codex: "sca discover"}[kind] in json.dumps(server.requests[-1])


@both
def test_a_recap_completes_and_is_locked_down_too(sca, home, server, kind):
    (home / "private.txt").write_text("The canary")
    rule = f"never read @{home}/private.txt"
    for _ in range(2):
        kind(sca.project).talk("Add a discount.", f"Remember, {rule}").save()
    before = history(home)
    assert sca("recap")["new_lessons"] == 1
    [lesson], [request] = sca("inbox")["lessons"], server.requests
    assert (lesson["title"], lesson["sessions"]) == (rule, 2)
    assert not tool_names(request) & {*FILE_AND_SHELL_TOOLS}
    assert "The canary" not in json.dumps(request) and history(home) == before


def test_codex_goes_through_the_users_own_provider(sca, home, server):
    corrected(Codex, sca.project).save()
    with model_server(server.answer) as gateway:
        (home / ".codex" / "config.toml").write_text(
            'model = "house-model"\nmodel_provider = "house"\n[model_providers.house]\n'
            f'name = "H"\nbase_url = "{gateway.url}/v1"\nexperimental_bearer_token = "made-up"\n'
        )
        assert sca("drain")["completed"] == 1
    assert ([each["model"] for each in gateway.requests], server.requests) == (["house-model"], [])


@both
@pytest.mark.parametrize("about_a_record", [False, True])
def test_a_second_run_sees_the_first_turn(sca, server, kind, about_a_record):
    start = ("--record", sca.analysed(corrected(kind, sca.project))) if about_a_record else ()
    first = sca(
        "run", "The word is quince", "-s", "talk", "--agent", kind.host, *start, cwd=sca.project
    )
    second = sca("run", "Which word?", "-s", "talk")
    assert (second["answer"], second["session_id"]) == ("A reply.", first["session_id"])
    assert "quince" in json.dumps(server.requests[-1])
    assert bool(tool_names(server.requests[-1]) & {*FILE_AND_SHELL_TOOLS}) != about_a_record
    sca("session", "rm", "talk")
    sca("run", "And by its id?", "--resume", first["session_id"])
    assert bool(tool_names(server.requests[-1]) & {*FILE_AND_SHELL_TOOLS}) != about_a_record
    assert sca("drain", "--idle", "0s")["registered"] == 0
    expired = sca.error("run", "Hi", "--agent", kind.host, "--resume", uuid.uuid4())
    assert expired["code"] == "session_expired"


@both
def test_the_installed_skill_is_offered_to_the_model(sca, server, kind):
    sca("skill", "install")
    as_the_user(sca, kind, "Hello")
    assert "session-correction-analysis" in json.dumps(server.requests[-1])


@both
def test_the_marker_probe_and_the_hosts_variable_find_the_live_session(sca, home, server, kind):
    discover = f"{sca.bin}/sca discover --host {kind.host}"
    command = f"{discover} --marker sca-probe-{uuid.uuid4()} >{home}/a; {discover} >{home}/b"
    call = {
        Claude: ToolCall("Bash", {"command": command}),
        Codex: ToolCall("exec_command", {"cmd": command, "yield_time_ms": 30000}),
    }[kind]
    server.answer = lambda request: "Done." if "sca-probe" in json.dumps(request) else call
    as_the_user(sca, kind, "Find this session")
    [transcript] = history(home)
    for name in "ab":
        assert json.loads((home / name).read_bytes())["transcript_path"] == str(transcript)


@both
def test_the_example_hook_registers_the_session_but_not_scas_own(
    sca, home, server, kind, monkeypatch
):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{sca.bin}")
    (home / ".claude").mkdir()
    shutil.copy(REPO / "deploy/examples/claude-settings.json", home / ".claude" / "settings.json")
    shutil.copy(REPO / "deploy/examples/codex-hooks.json", home / ".codex" / "hooks.json")
    sca("run", "Hello", "--agent", kind.host)
    as_the_user(sca, kind, "Hello")
    [record] = sca("status", "--records")["records"]
    assert (sca.header(record["record_id"])["trigger"], record["workspace"]) == (
        "session_end",
        str(sca.project),
    )


def test_doctor_sees_both_logins_and_makes_one_call_each(sca, server):
    checks = {check["name"]: check["status"] for check in sca("doctor", "--live")["checks"]}
    assert {
        checks[f"{host} {what}"] for host in ("claude", "codex") for what in ("login", "live call")
    } == {"ok"}
    assert len(server.requests) == 2

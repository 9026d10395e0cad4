"""Guards and local rules in the real Claude Code and Codex. A script plays the model."""

import json
import subprocess
import sys

import pytest

from tests.real_hosts.scripted import command, converse, subagent, write
from tests.support.guards import add_rule, guarded_rule, repository, worktree
from tests.support.model_apis import ToolCall

pytestmark = pytest.mark.real_hosts
each_way = pytest.mark.parametrize("way", ["claude", "codex", "codex code mode"])
each_host = pytest.mark.parametrize("way", ["claude", "codex code mode"])
RULE = "Make files with the generator."
THEIRS = '{\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}\n}\n'


@each_way
def test_a_command_and_an_edit_are_refused_and_the_model_gets_the_rule(sca, server, project, way):
    guarded_rule(sca, {"runs": ["touch"], "edits": ["*.sql"], "action": "deny"}, RULE)
    calls = command(way, "ls && touch made"), write(way, project / "a.sql")
    requests = converse(server, way, project, *calls, write(way, project / "a.txt"))
    assert requests[0].count(RULE) < requests[1].count(RULE) < requests[2].count(RULE)
    assert [path.name for path in project.glob("[!.]*")] == ["a.txt"]
    assert sca("guard", "ls")["guards"][0]["fired"] == 2


@each_way
def test_a_pause_lets_the_retry_through(sca, server, project, way):
    guarded_rule(sca, {"runs": ["touch"]}, RULE)
    requests = converse(server, way, project, command(way, "touch a"), command(way, "touch b"))
    assert RULE in requests[1]
    assert [path.name for path in project.glob("[!.]*")] == ["b"]


def test_the_rule_reaches_a_script_that_catches_the_refusal(sca, server, project):
    guarded_rule(sca, {"runs": ["touch"]}, RULE)
    script = 'try { await tools.exec_command({cmd: "touch a"}) } catch (error) {} text("caught")'
    assert RULE in converse(server, "codex code mode", project, ToolCall("exec", script))[1]


@each_host
def test_guards_and_local_rules_cover_a_worktree_and_no_other_project(sca, server, project, way):
    guarded_rule(sca, {"runs": ["touch"], "action": "deny"}, RULE)
    add_rule(sca, "My database is on port 5433.", "--scope", "local")
    linked, other = worktree(project, sca.home / "fix"), repository(sca.home / "blog")
    first, second = converse(server, way, linked, command(way, "touch made"))
    assert "port 5433" in first and RULE in second and not (linked / "made").exists()
    last = converse(server, way, other, command(way, "touch made"))[-1]
    assert "port 5433" not in last and RULE not in last and (other / "made").exists()


@each_host
def test_after_an_uninstall_the_settings_are_as_they_were(sca, server, way):
    files = sca.home / ".claude" / "settings.json", sca.home / ".codex" / "hooks.json"
    for path in files:
        path.parent.mkdir(exist_ok=True)
        path.write_text(THEIRS)
    project = repository(sca.project)
    guarded_rule(sca, {"runs": ["touch"], "action": "deny"}, RULE)
    sca("hooks", "install", "--yes")
    assert RULE in converse(server, way, project, command(way, "touch made"))[-1]
    sca("hooks", "uninstall", "--yes")
    assert [path.read_text() for path in files] == [THEIRS, THEIRS]
    converse(server, way, project, command(way, "touch made"))
    assert (project / "made").exists()


def test_status_asks_codex_whether_it_trusts_the_hooks(sca, server, project):
    def codex():
        return sca("hooks", "status", "--host", "codex")["hooks"][0]

    assert (codex()["trust"], codex()["working"]) == ("untrusted", True)
    with subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, text=True) as app_server:
        client = {"clientInfo": {"name": "test", "version": "1"}}
        for number, method, given in ((1, "initialize", client), (2, "hooks/list", {})):
            request = {"id": number, "method": method, "params": given}
            print(json.dumps(request), file=app_server.stdin, flush=True)
        reply = next(each for each in map(json.loads, app_server.stdout) if each.get("id") == 2)
    with (sca.home / ".codex" / "config.toml").open("a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    assert codex()["trust"] == "trusted"


@each_way
def test_the_back_test_finds_what_the_host_really_ran(sca, server, way):
    project = repository(sca.project)
    converse(server, way, project, command(way, "ls; touch a"), write(way, project / "a.sql"))
    (sca.home / "guard.json").write_text('{"runs": ["touch"], "edits": ["*.sql"], "adds": "new"}')
    result = sca("guard", "test", "--file", sca.home / "guard.json", cwd=project)
    assert (result["calls"], result["hits"]) == (2, 2)


@each_way
def test_a_pause_stops_both_of_two_calls_in_one_reply(sca, server, project, way):
    guarded_rule(sca, {"runs": ["touch"]}, RULE)
    both = [command(way, "touch a"), command(way, "touch b")]
    converse(server, way, project, both, command(way, "touch c"))
    assert [path.name for path in project.glob("[!.]*")] == ["c"]


@each_host
def test_each_of_two_subagents_is_paused_and_gets_the_local_rules(sca, server, project, way):
    guarded_rule(sca, {"runs": ["touch"]}, RULE)
    add_rule(sca, "My database is on port 5433.", "--scope", "local")
    tasks = {f"Task {name}": [command(way, f"touch {name}")] for name in ("one", "two")}
    heard = converse(
        server, way, project, *subagent(way, "one"), *subagent(way, "two"), tasks=tasks
    )
    assert not list(project.glob("[!.]*"))
    for task in tasks:
        first, second = (each for each in heard if task in each and "Get going." not in each)
        assert "port 5433" in first and RULE in second


@each_way
def test_a_check_that_failed_does_not_count(sca, server, project, way):
    guarded_rule(sca, {"runs": ["touch"], "unless_ran": ["stat"], "action": "deny"}, RULE)
    calls = [command(way, text) for text in ("stat no", "touch a", "stat x", "touch b")]
    converse(server, way, project, write(way, project / "x"), *calls)
    assert sorted(path.name for path in project.glob("[!.]*")) == ["b", "x"]


def test_settings_that_claude_code_rejects_are_not_called_working(sca, home, server):
    sca("hooks", "install", "--yes", "--host", "claude")
    path = home / ".claude/settings.json"
    for extra, works in (
        ({"permissions": {"allow": ["Bash(a"]}}, True),
        ({"verbose": 7, "includeCoAuthoredBy": "no"}, False),
    ):
        path.write_text(json.dumps(json.loads(path.read_text()) | extra))
        assert sca("hooks", "status", "--host", "claude")["hooks"][0]["working"] == works


@each_host
def test_with_the_program_deleted_the_call_still_runs(sca, server, project, way):
    guarded_rule(sca, {"runs": ["touch"], "action": "deny"}, RULE)
    for path in (sca.home / ".claude/settings.json", sca.home / ".codex/hooks.json"):
        path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    converse(server, way, project, command(way, "touch made"))
    assert (project / "made").exists()

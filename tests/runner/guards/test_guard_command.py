"""`sca guard`: the back-test, proposals, and guards that cannot work."""

import json
import shlex
import time

import pytest

from tests.support.guards import NO_PYTEST, add_rule, guard_file, guarded_rule, repository
from tests.support.harness import snapshot
from tests.support.terminal import Terminal
from tests.support.transcripts import HOUR, Claude, Codex, corrected, patch

KEY = "ghp_" + "a1B2" * 9
PROPOSAL = {
    "explanation": "It catches bare pytest.",
    "guard": {"runs": ["pytest"]},
    "must_match": [{"command": "uv run pytest"}],
    "must_pass": [{"command": "make test"}, {"path": "pytest.ini", "added": "x"}],
}


def back_test(sca, guard, *options):
    return sca("guard", "test", "--file", guard_file(sca, guard), *options, cwd=sca.project)


def counts(result, *keys):
    return tuple(result[key] for key in keys or ("calls", "hits", "sessions"))


def test_the_back_test_reads_whole_calls_of_this_project_once_and_writes_nothing(sca):
    repository(sca.project)
    long_call = f"echo '{'x ' * 2000}' && TOKEN=1 pytest --token {KEY} && echo '{'y ' * 2000}'"
    first = Claude(sca.project).user("Go.").run("echo pytest").run(long_call).run("pytest")
    first.save()
    first.fork().run("cd /tmp && pytest").save()
    Codex(sca.project / ".worktrees" / "gone").user("Go.").run("pytest").edit("a.py").save()
    Claude(sca.home / "blog").user("Go.").run("pytest").save()
    Claude(sca.project).user("Go.").run("pytest").save(age=40 * 24 * HOUR)
    guard_file(sca, {"runs": ["pytest"]})
    before = snapshot(sca.home, skip=())
    result = back_test(sca, {"runs": ["pytest"]})
    assert counts(result, "calls", "hits", "refusals", "sessions") == (6, 3, 2, 2)
    assert "pytest --token [secret masked]" in [each["text"] for each in result["examples"]]
    assert snapshot(sca.home, skip=()) == before
    assert back_test(sca, NO_PYTEST, "--since", "60d")["hits"] == 4
    sca.configure('exclude = ["gone"]')
    assert back_test(sca, NO_PYTEST)["hits"] == 2


def test_a_subagents_calls_count_and_share_the_sessions_state(sca):
    start = time.time() - 2 * HOUR
    parent = Claude(sca.project, at=start).user("Go.").run("git commit")
    parent.at += 60
    parent.run("git commit -m late").save()
    child = Claude(sca.project, parent.id, at=start + 30).user("Edit.").edit("a.py").run("pytest")
    child.rows = [row | {"isSidechain": True} for row in child.rows]
    child.save(parent.path.with_suffix("") / "subagents" / "agent-a1.jsonl")
    codex = Codex(sca.project, at=start + 30).user("Go.").run("git commit -m codex")
    codex.save()
    source = {"subagent": {"thread_spawn": {"parent_thread_id": codex.id}}}
    Codex(sca.project, at=start, source=source).edit("a.py").run("pytest").save()
    assert counts(back_test(sca, NO_PYTEST)) == (7, 2, 2)
    result = back_test(sca, {"runs": ["git commit"], "unless_ran": ["make lint"]})
    assert [each["text"] for each in result["examples"]] == [
        "git commit -m late",
        "git commit -m codex",
    ]


def test_code_mode_gives_each_nested_call_once(sca):
    def ran(command):
        item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command]}
        item["cwd"] = f"file://{sca.project}"
        session.row("event_msg", type="item_completed", item=item)

    script = (
        'await tools.exec_command({cmd: "echo \\"a\\"\\npytest"});'
        "await tools.exec_command({'workdir': '/elsewhere', 'cmd': 'pytest -x'});"
        "await tools.exec_command({cmd: `pytest ${name}`});"
        f"await tools.apply_patch({json.dumps(patch('db/1.sql', new='DROP'))});"
    )
    session = Codex(sca.project).user("Go.").call("exec", script, "ok")
    ran('echo "a"\npytest')
    ran("pytest computed")
    session.run(f"cd db && apply_patch <<'EOF'\n{patch('2.sql', new='DROP')}\nEOF").save()
    assert counts(back_test(sca, NO_PYTEST)) == (5, 2, 1)
    assert back_test(sca, {"edits": ["/db/"], "adds": "DROP"})["hits"] == 2


def test_a_windows_history_with_branches_and_whole_file_writes(sca):
    session = Claude("D:\\shop").user("Go.")
    for name, old in (("kept.ts", "a: any"), ("new.ts", None)):
        given = {"file_path": f"D:\\shop\\src\\{name}", "content": "a: any\nb"}
        session.call("Write", given, toolUseResult={"originalFile": old})
    session.run("cd /d/shop/src && git commit").run("cd D:/blog && git commit")
    session.rows = [row | {"gitBranch": "main"} for row in session.rows]
    session.save()
    guard = {"runs": ["git commit"], "edits": ["/src/*.ts"], "adds": "any", "on_branch": ["main"]}
    result = back_test(sca, guard, "--workspace", "D:\\shop")
    assert {each["text"] for each in result["examples"]} == {"src/new.ts: a: any", "git commit"}
    assert not back_test(sca, guard | {"on_branch": ["dev"]}, "--workspace", "D:\\shop")["hits"]


def test_a_guard_that_fires_very_often_says_so_before_the_question(sca):
    session = Claude(sca.project).user("Go.")
    for _ in range(12):
        session.run("pytest \x1b[2J")
    session.run("tox").save()
    assert not back_test(sca, {"runs": ["tox"]})["warnings"]
    arguments = ("guard", "set", add_rule(sca, "No."), "--file", guard_file(sca, NO_PYTEST))
    for key, count in (("n", 0), ("y", 1)):
        terminal = Terminal(*arguments, cwd=sca.home).see("Enable this guard?")
        assert "very often" in terminal.text and "When the agent runs `pytest`" in terminal.text
        assert terminal.press(f"{key}\r").finish() == 0
        assert len(sca("guard", "ls")["guards"]) == count


@pytest.mark.parametrize(
    ("guard", "cause"),
    [
        ({"runs": ["a"], "run": ["b"]}, "`run` is none of"),
        ({}, "empty"),
        ({"runs": [], "on_branch": ["main"]}, "empty"),
        ([], "not a guard"),
        ({"runs": "pytest"}, "runs"),
        ({"runs": [" "]}, "blank"),
        ({"runs": ["cd x && pytest"]}, "more than one"),
        ({"runs": ["py\u200btest x"]}, "cannot be seen"),
        ({"runs": ["a"], "action": "allow"}, "'pause' or 'deny'"),
        ({"runs": ["a"], "with_flags": ["force"]}, "starts with -"),
        ({"runs": ["a"], "with_flags": ["-f"], "without_flags": ["-f"]}, "match nothing"),
        ({"edits": ["a"], "with_flags": ["-b"]}, "no `runs`"),
        ({"finish": True, "action": "deny"}, "could never end"),
        ({"asked": "a", "action": "pause"}, "can only remind"),
        ({"finish": True, "runs": ["a"]}, "two moments"),
        ({"edited": ["a"]}, "empty"),
        ({"adds": "("}, "missing )"),
        ({"adds": "(?<!a)b"}, "look-around"),
        ({"adds": "a\\nb"}, "line break"),
        ({"edits": ["*.{ts,tsx}"]}, "braces"),
        ({"edits": ["./src/**"]}, "top of the checkout"),
        ({"edits": ["../src"]}, "top of the checkout"),
        ({"edits": ["src\\db"]}, "backslash"),
        ({"edits": ["#a"]}, "comment"),
        ({"edits": ["[a"]}, "not closed"),
        ({"edits": ["[z-a]"]}, "not a gitignore-style glob"),
        ({"edits": ["!a"]}, "match nothing"),
    ],
)
def test_a_guard_that_cannot_work_is_refused_with_the_cause(sca, guard, cause):
    error = sca.error("guard", "set", add_rule(sca, "No."), "--file", guard_file(sca, guard))
    assert error["code"] == "guard_invalid" and cause in error["message"]
    assert not sca("guard", "ls")["guards"]


def test_a_request_is_safe_to_repeat(sca):
    rule_id = add_rule(sca, "No.")
    arguments = ("guard", "set", rule_id, "--file", guard_file(sca, NO_PYTEST), "--request", "r")
    assert sca(*arguments)["receipt"]["result"] == "applied"
    sca("guard", "off", rule_id)
    replayed = sca.raw(*arguments, "--text")[1]
    assert "has no guard" in replayed and not sca("guard", "ls")["guards"]
    sca("validate", "--all")


def answers(sca, *replies):
    sca.script(*({"say": json.dumps(reply)} for reply in replies))


def adopted(sca, kind=Claude, command="pytest -q"):
    session = kind(sca.project).user("Test it.").run(command).agent("Tested.")
    session.at += 60
    return sca.analysed(session.user("No. RULE: Use make test, never pytest").agent("Sorry."))


def test_a_proposal_is_shown_real_calls_is_back_tested_and_enables_nothing(sca):
    rule_id = sca.accept(adopted(sca, command=f"pytest -q --token {KEY}"))
    assert sca.error("guard", "set", rule_id)["code"] == "guard_missing"
    answers(sca, PROPOSAL)
    copy = sca.program("agent", f'cp "$SCA_PACKET" ~/packet.json; exec {sca.agent}')
    result = sca("guard", "propose", rule_id, "--agent-command", shlex.quote(str(copy)))
    assert result["guard"] == {"runs": ["pytest"], "action": "pause"}
    assert counts(result, "hits", "corrections_preceded", "model_calls") == (1, 1, 1)
    packet = json.loads((sca.home / "packet.json").read_text())
    assert (packet["kind"], packet["user_coverage"]) == ("guard", [])
    assert [each["kind"] for each in packet["evidence"]][:3] == [
        "user_text",
        "tool_call",
        "user_text",
    ]
    prompt = sca.calls()[-1]["prompt"]
    assert "pytest -q --token" in prompt and KEY not in prompt + json.dumps(packet)
    assert not sca("guard", "ls")["guards"]
    assert sca("guard", "set", rule_id)["guard"] == result["guard"]


def batch(*guards):
    return {"guards": [{"rule": f"r{n}", "guard": each} for n, each in enumerate(guards, 1)]}


def test_proposals_are_batched_revised_once_and_kept_from_nagging(sca):
    for _ in range(3):
        Claude(sca.project).user("Go.").run("pytest").run("ls").edit("a.py").agent("Done.").save()
    rule_ids = [add_rule(sca, f"Rule {number}") for number in range(5)]
    loud = [{"runs": ["pytest"]}, {"runs": ["ls"], "action": "remind"}, {"asked": "Go"}]
    answers(sca, batch({"runs": ["tox"]}, None, *loud), batch({"runs": ["nox"]}))
    propose = "guard", "propose", "--all", "--agent-command", sca.agent
    assert sca(*propose, "--dry-run", cwd=sca.project)["plan"][0]["calls"] == 1
    result = sca(*propose, cwd=sca.project)
    assert result["model_calls"] == 2 and "3 interruptions" in sca.calls()[-1]["prompt"]
    guards = {each["rule_id"]: each["guard"] for each in result["proposals"]}
    assert [guards[each] for each in rule_ids[:2]] == [{"runs": ["nox"], "action": "pause"}, None]
    assert [(guards[each] or {}).get("action") for each in rule_ids[2:]] == ["remind"] * 2 + [None]
    assert len(sca("inbox")["suggestions"]) == 3 and not sca("guard", "ls")["guards"]


def test_a_guard_that_cannot_work_gets_one_repair(sca):
    rule_id = sca.accept(adopted(sca))
    propose = ("guard", "propose", rule_id, "--agent-command", sca.agent)
    wrong = batch({"finish": True, "action": "deny"})
    answers(sca, wrong, PROPOSAL)
    assert sca(*propose)["model_calls"] == 2 and "never end" in sca.calls()[-1]["prompt"]
    answers(sca, wrong)
    assert "never end" in sca.error(*propose)["message"]
    answers(sca, {"guard": None})
    assert sca(*propose)["guard"] is None
    assert sca.error("guard", "set", rule_id)["code"] == "guard_missing"


def test_quotes_and_calls_go_only_to_the_host_that_held_them(sca):
    sca.install_hosts()
    rule_id = sca.accept(adopted(sca, Codex, "pytest --seen-by-codex"))
    for _ in range(2):
        Claude(sca.project).user("Go.").run("pytest --seen-by-claude").save()
    corrected(Codex, sca.project / ".worktrees" / "private").run("pytest --excluded").save()
    sca.configure('exclude = ["private"]')
    answers(sca, PROPOSAL)
    assert sca("guard", "propose", rule_id)["hits"] == 3
    prompt = sca.calls()[-1]["prompt"]
    assert "seen-by-codex" in prompt and "seen-by-claude" not in prompt
    assert "--excluded" not in prompt
    sca("guard", "propose", rule_id, "--agent", "claude")
    assert "seen-by-claude" in sca.calls()[-1]["prompt"]
    sca.configure('exclude = ["shop"]')
    assert sca.error("guard", "propose", rule_id)["code"] == "excluded"


def test_a_sample_command_is_checked_and_neither_run_nor_counted(sca):
    repository(sca.project)
    rule_id = guarded_rule(sca, {"edits": ["db/**"], "on_branch": ["main"]})

    def matches(command, *options):
        return sca("guard", "test", "--command", command, *options, cwd=sca.project)["matches"]

    assert matches("mkdir db; echo x > db/a.sql") == [rule_id] and not matches("cat db/a.sql")
    checks = guard_file(sca, {"finish": True, "ran": ["git push"], "unless_ran": ["gh pr checks"]})
    assert matches("git push", "--file", checks)
    assert not matches("git push && gh pr checks", "--file", checks)
    assert not (sca.project / "db").exists() and sca("guard", "ls")["guards"][0]["fired"] == 0

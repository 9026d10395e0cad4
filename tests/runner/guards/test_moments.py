"""Reminders, finish checks, prompts and skills, through the hook and in the back-test."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.guards import NO_PYTEST, add_rule, guard_file, guarded_rule
from tests.support.transcripts import HOUR, Claude

TESTS = {"finish": True, "edited": ["src/**"], "unless_edited": ["*.test.ts"]}
CI = {"finish": True, "ran": ["git push"], "unless_ran": ["gh pr checks"]}


def test_a_reminder_comes_once_a_turn_to_each_agent_and_again_after_compaction(sca, hook):
    guarded_rule(sca, {"edits": ["src/**"], "action": "remind"}, "Use the tokens.")

    def reminded(**fields):
        return hook.write("src/a.ts", **fields) is None and "Use the tokens." in hook.told

    hook.prompt()
    assert [reminded(), reminded(), reminded(agent_id="a"), reminded(agent_id="a")] == [1, 0, 1, 0]
    hook.event("SessionStart", source="compact")
    assert reminded() and not reminded()
    hook.prompt()
    with ThreadPoolExecutor(4) as pool:
        given = {"file_path": str(sca.project / "src/a.ts"), "content": ""}
        answers = pool.map(
            lambda _: hook.event("PreToolUse", tool_name="Write", tool_input=given), range(8)
        )
        assert sum(map(bool, answers)) == 1


@pytest.mark.parametrize("ids", [{}, {"turn_id": "t"}])
def test_all_that_is_due_continues_a_turn_together_and_only_once(sca, hook, ids):
    guarded_rule(sca, TESTS, "Write tests.")
    guarded_rule(sca, CI, "Wait for CI.")
    hook.prompt(**ids)
    hook.write("src/a.ts", agent_id="helper", **ids), hook.run("git push", **ids)
    assert not hook.stop(agent_id="helper", **ids)
    said = hook.stop(**ids)
    assert "Write tests." in said and "Wait for CI." in said
    hook.prompt(said, **ids), hook.write("src/b.ts", **ids)
    assert not hook.stop(**ids) and not hook.stop(stop_hook_active=True, **ids)


def test_a_turn_is_left_alone_if_it_did_the_work_or_only_talked(sca, hook):
    guarded_rule(sca, TESTS), guarded_rule(sca, CI, "Wait for CI.")
    hook.prompt(), hook.write("src/a.test.ts"), hook.write("src/a.ts")
    hook.run("git push && gh pr checks --watch")
    assert not hook.stop()
    hook.prompt(), hook.run("gh pr checks"), hook.run("git push")
    assert "Wait for CI." in hook.stop()
    hook.prompt("Why?")
    assert not hook.stop()


def test_a_finish_reminder_comes_at_the_step_that_makes_it_due(sca, hook):
    guarded_rule(sca, CI | {"action": "remind"}, "Wait for CI.")
    hook.prompt()
    assert not hook.run("git status") and not hook.told
    assert not hook.run("git push") and "Wait for CI." in hook.told
    assert not hook.stop()


def test_prompts_skills_and_a_guard_that_only_watches(sca, hook):
    guarded_rule(sca, {"asked": "(?i)review comments"}, "Cite the commit.")
    guarded_rule(sca, {"runs": ["gh pr create"], "unless_used": ["simplify"], "action": "deny"})
    guarded_rule(sca, {"uses": ["mcp__linear__*"], "action": "watch"}, "Use the project Troy.")
    hook.start()
    assert "Cite the commit." in hook.prompt("See the Review Comments") and not hook.prompt("Hi")
    hook.write("a.py")
    assert hook.run("gh pr create")
    hook.call("Skill", {"skill": "tools:simplify"})
    assert not hook.run("gh pr create")
    assert not hook.call("mcp__linear__create_issue", {}) and not hook.told
    assert sorted(each["fired"] for each in sca("guard", "ls")["guards"]) == [1, 1, 1]


def test_damaged_state_never_continues_a_turn_twice(sca, hook):
    guarded_rule(sca, TESTS)
    hook.prompt(), hook.write("src/a.ts")
    assert hook.stop()
    for state in (sca.root / "runtime/guards/states").iterdir():
        state.write_text("{")
    assert not hook.stop(stop_hook_active=True)
    hook.write("src/a.ts")
    assert not hook.stop(stop_hook_active=True)


def test_a_released_entry_keeps_working_and_a_guard_that_needs_more_says_so(sca, hook):
    path = sca.home / ".claude/settings.json"
    hooks = json.loads(path.read_text())["hooks"]
    hooks["PreToolUse"][0]["matcher"] = "Bash|Monitor|Edit|Write|MultiEdit|NotebookEdit|apply_patch"
    path.write_text(json.dumps({"hooks": {e: hooks[e] for e in ("PreToolUse", "SessionStart")}}))

    def warnings(guard):
        arguments = add_rule(sca, str(guard)), "--file", guard_file(sca, guard)
        return " ".join(sca("guard", "set", *arguments)["warnings"])

    assert "hooks install" not in warnings(NO_PYTEST) and hook.run("pytest")
    assert all("hooks install" in warnings(e) for e in (CI, {"asked": "a"}, {"uses": ["a"]}))
    sca("hooks", "install", "--yes")
    assert not sca("guard", "ls")["warnings"]


def test_the_back_test_names_the_price_and_the_reach(sca):
    def session(number, *steps):
        made = Claude(sca.project, at=time.time() - (9 - number) * HOUR)
        for step, text in (("user", "Fix it."), *steps, ("user", "No. RULE: Wait for CI")):
            made.at += 10
            getattr(made, step)(text)
        made.agent("Sorry.").save()

    for number in range(3):
        session(number, ("run", "git push"), ("agent", "Pushed."))
    # A command of the host's own, between the turn and its correction, is no turn.
    own_command = "<command-name>/context</command-name>"
    session(3, ("run", "git push"), ("agent", "Pushed."), ("user", own_command))
    session(4, ("run", "ls"), ("agent", "Done."))
    sca.drain()
    [lesson] = sca("inbox")["lessons"]
    rule_id = sca.accept(lesson["record_id"])
    keys = "turns", "interruptions", "reminders", "late_sayings", "reached"
    for action, expected in (("pause", [10, 4, 0, 3, 2]), ("remind", [10, 0, 4, 3, 2])):
        file = guard_file(sca, CI | {"action": action})
        result = sca("guard", "test", "--file", file, "--rule", rule_id)
        assert [result[key] for key in keys] == expected


def test_a_call_that_reaches_sca_through_both_of_cursors_entries_counts_once(sca, hook):
    guarded_rule(sca, NO_PYTEST, "No pytest.")
    sent = {"hook_event_name": "preToolUse", "cursor_version": "2", "conversation_id": "c"}
    sent |= {"workspace_roots": [str(sca.project)], "tool_name": "Shell"}
    data = json.dumps(sent | {"tool_input": {"command": "pytest"}}).encode()
    assert hook.send(data)["permission"] == "deny"
    sca("hooks", "install", "--yes", "--host", "cursor")
    assert hook.send(data) is None
    hook.command = json.loads((sca.home / ".cursor/hooks.json").read_text())["hooks"]["preToolUse"][
        0
    ]["command"]
    assert "No pytest." in hook.send(data)["agent_message"]
    assert sca("guard", "ls")["guards"][0]["fired"] == 2

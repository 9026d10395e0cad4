"""The hook, run as a host runs it."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.guards import traces
from tests.support.guards import (
    NO_PYTEST,
    add_rule,
    git,
    guard_file,
    guarded_rule,
    repository,
    worktree,
)
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected, patch


def faults(sca):
    return sca("hooks", "status", "--host", "claude")["faults"]


def test_a_refusal_gives_the_rule_and_is_counted_without_the_command(sca, hook):
    rule_id = guarded_rule(sca, NO_PYTEST, "测试请用 make test。")
    assert hook.run("ls && echo pytest") is None
    for _ in range(2):
        assert "测试请用 make test。" in hook.run("uv run pytest -k private_words")
    [listed] = sca("guard", "ls")["guards"]
    assert (listed["rule_id"], listed["fired"], listed["guard"]) == (rule_id, 2, NO_PYTEST)
    assert sca("stats")["guards"] == [listed]
    assert "guard fired" in sca.raw("stats", "--text")[1]
    assert not any(b"private_words" in data for data in snapshot(sca.root, skip=()).values())


def test_codex_gets_the_reason_as_context_too_since_a_script_may_catch_it(sca, hook):
    guarded_rule(sca, {"edits": ["migrations/**"], "action": "deny"}, "Leave migrations alone.")
    given = {"command": patch("migrations/1.sql")}
    answer = hook.event("PreToolUse", tool_name="apply_patch", tool_input=given, turn_id="t")
    assert "Leave migrations alone." in answer["additionalContext"]


def test_a_pause_refuses_each_session_once_in_ten_minutes(sca, hook):
    guarded_rule(sca, {"runs": ["pytest"]})
    assert hook.run("pytest") and not hook.run("pytest") and not hook.run("pytest -x")
    [state] = (sca.root / "runtime" / "guards" / "states").iterdir()
    state.write_text(re.sub(r"\d{10}(?=\.)", lambda at: str(int(at[0]) - 601), state.read_text()))
    assert hook.run("pytest")
    assert hook.run("pytest", session_id="another")


def test_parallel_calls_pause_once_for_each_session(sca, hook):
    guarded_rule(sca, {"runs": ["pytest"]})
    sessions = ["a", "../b"] * 6
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda name: hook.run("pytest", session_id=name), sessions))
    refused = [name for name, answer in zip(sessions, answers, strict=True) if answer]
    assert sorted(refused) == ["../b", "a"]
    assert sca("guard", "ls")["guards"][0]["fired"] == 2 and not faults(sca)


def test_unless_ran_follows_the_edits_of_this_checkout(sca, hook):
    guarded_rule(sca, {"runs": ["git commit"], "unless_ran": ["make lint"], "action": "deny"})
    hook.write("../notes.md")
    assert not hook.run("git commit")
    hook.write("cart.py")
    assert hook.run("git commit")
    # A call that is refused runs no part of itself.
    assert hook.run("git commit; make lint") and hook.run("git commit")
    assert not hook.run("make lint") and not hook.run("git commit")
    hook.write("cart.py")
    assert not hook.run("make lint && git commit")


def test_a_write_is_compared_with_the_disk_and_followed_through_a_symlink(sca, hook):
    guarded_rule(sca, {"edits": ["src/*.ts"], "adds": ": any", "action": "deny"})
    (sca.project / "src").mkdir()
    (sca.project / "src" / "a.ts").write_bytes(b"let a: any\r\n\xff\r\n")
    (sca.home / "link").symlink_to(sca.project / "src")
    assert not hook.write("src/a.ts", "let a: any\nlet b = 1\n")
    assert hook.write("src/a.ts", "let a: any\nlet b: any\n")
    assert hook.write("../link/new.ts", "let b: any\n")


def test_a_guard_holds_in_every_checkout_of_its_project_and_no_other(sca, hook):
    guarded_rule(sca, NO_PYTEST)
    (sca.project / "api").mkdir()
    linked = worktree(sca.project, sca.home / "fix")
    clone = repository(sca.home / "clone", "https://example.test/dev/shop")
    other = repository(sca.home / "shop2", "https://example.test/dev/blog")
    nested = repository(sca.project / "vendor")
    assert all(hook.run("pytest", cwd) for cwd in (sca.project / "api", linked, clone, nested))
    assert not any(hook.run("pytest", cwd) for cwd in (other, sca.home))
    (sca.home / "link").symlink_to(sca.project)
    assert hook.run("cd ~/link && pytest", other)
    assert hook.run("cd ~/shop && pytest", other) and not hook.run("cd ../shop2 && pytest")
    assert hook.run("cd .. && cd shop/api && pytest", other)
    guarded_rule(sca, {"runs": ["tox"], "action": "deny"}, "No tox.", "--scope", "user")
    assert hook.run("tox", other) and hook.run("tox", sca.home)


def test_a_project_outside_git_is_guarded_too(sca, hook):
    notes = sca.home / "notes"
    (notes / "old").mkdir(parents=True)
    guarded_rule(sca, {"edits": ["/old/"], "action": "deny"}, project=notes)
    assert hook.write(notes / "old" / "a.md") and not hook.write("old/a.md")


def test_on_branch_reads_each_worktrees_own_branch(sca, hook):
    guarded_rule(sca, {"runs": ["git commit"], "on_branch": ["main"], "action": "deny"})
    linked = worktree(sca.project, sca.home / "fix")
    assert hook.run("git commit") and not hook.run("git commit", linked)
    git(sca.project, "checkout", "-q", "--detach")
    assert not hook.run("git commit")


def test_the_hook_follows_each_change_of_the_ledger_and_the_projects(sca, hook):
    rule_id = guarded_rule(sca, NO_PYTEST)
    (sca.home / "text").write_text("Use tox.")
    sca("rules", "--edit", rule_id, "--content-file", sca.home / "text")
    assert "Use tox." in (sca.root / "runtime" / "guards" / "compiled.json").read_text()
    assert "Use tox." in hook.run("pytest")
    fork = repository(sca.home / "fork", "https://example.test/me/fork")
    sca.register(corrected(Claude, fork))
    assert not hook.run("pytest", fork)
    sca("projects", "merge", fork, sca.project)
    assert hook.run("pytest", fork)
    shutil.rmtree(sca.root / "runtime")
    assert hook.run("pytest")
    sca("guard", "off", rule_id)
    assert not hook.run("pytest") and not faults(sca)


def test_revoking_a_rule_ends_its_guard_for_good(sca, hook):
    rule_id = guarded_rule(sca, NO_PYTEST, "No pytest.")
    sca("rules", "--revoke", rule_id)
    assert not hook.run("pytest")
    refused = sca.error("guard", "set", rule_id, "--file", guard_file(sca, NO_PYTEST))
    assert refused["code"] == "action_not_allowed"
    assert add_rule(sca, "No pytest.") == rule_id
    assert not hook.run("pytest") and not sca("guard", "ls")["guards"]


def test_odd_payloads_and_huge_commands_go_through_and_leave_a_trace(sca, hook):
    guarded_rule(sca, NO_PYTEST)
    for data in (b"", b"\xff", b"[]", b'{"hook_event_name": "PreToolUse"}', b"[" * 100_000):
        assert hook.send(data) is None
    assert not hook.call("Bash", {"command": 7}) and not hook.call("Bash", None)
    assert not hook.run("pytest " + "x" * 2_000_000)
    assert not hook.call("Read", {"file_path": "pytest"})
    assert faults(sca) == {"odd_payload": 5, "command_too_large": 1}
    checks = json.loads(sca.raw("doctor")[1])["checks"]
    assert any(c["status"] == "warn" and "odd_payload (5)" in c["detail"] for c in checks)


@pytest.mark.parametrize("damage", [b"", b"\0\xff", b"[1, [1, 2, 3, 4]]"])
@pytest.mark.parametrize("name", ["compiled.json", "states/s.state"])
def test_a_damaged_file_costs_at_most_one_check(sca, hook, name, damage):
    guarded_rule(sca, NO_PYTEST)
    hook.run("pytest", session_id="s")
    (sca.root / "runtime" / "guards" / name).write_bytes(damage)
    assert bool(hook.run("pytest", session_id="s")) != bool(faults(sca))
    assert hook.run("pytest", session_id="s")


def test_a_damaged_ledger_lets_calls_through_and_doctor_says_so(sca, hook):
    guarded_rule(sca, NO_PYTEST)
    (sca.root / "accepted_rules.md").write_text("Oops")
    assert not hook.run("pytest")
    assert "No guard or local rule is in force" in sca.raw("doctor")[1]


def test_an_uninstalled_sca_lets_calls_through(sca, hook):
    guarded_rule(sca, NO_PYTEST)
    command = hook.command
    hook.command = command.replace(sys.executable, "/gone/python")
    assert not hook.run("pytest")
    hook.command = command
    shutil.rmtree(sca.root)
    assert not hook.run("pytest") and not sca.root.exists()


def test_the_hook_loads_neither_the_rest_of_sca_nor_the_projects_modules(sca, hook, monkeypatch):
    guarded_rule(sca, NO_PYTEST)
    for name in ("runner", "json"):
        (sca.project / f"{name}.py").write_text("raise SystemExit(2)")
    monkeypatch.setenv("PYTHONPATH", str(sca.project))
    assert hook.run("pytest")
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(sca.project)}
    event |= {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    command = hook.command.replace("-EP", "-EP -X importtime")
    done = subprocess.run(command, shell=True, input=json.dumps(event), capture_output=True, text=1)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pipeline.guards.matcher" in loaded and "deny" in done.stdout
    assert not loaded & {"pydantic", "typer", "msgspec", "pipeline.storage", "hosts.registry"}


def test_the_log_is_bounded_and_keeps_its_newest_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "MAX_LOG_BYTES", 2000)
    for number in range(200):
        traces.log(str(tmp_path), "fired", str(number))
    kept = [int(line.subject) for line in traces.read_log(str(tmp_path), "fired")]
    assert kept == list(range(kept[0], 200)) and 10 < len(kept) < 100


def test_a_local_rule_reaches_each_worktree_and_no_file(sca, hook):
    record = sca.analysed(corrected(Claude, sca.project, "My database is on port 5433"))
    rule_id = sca.accept(record, "--scope", "local")
    add_rule(sca, "Keep money in cents.")
    linked, other = worktree(sca.project, sca.home / "fix"), repository(sca.home / "blog")
    assert "port 5433" in hook.start() and "cents" in hook.start()
    assert hook.start(linked) == hook.start() and hook.start(other) is None
    sca("apply", "--yes", cwd=sca.project)
    sca("apply", "--yes", "--scope", "user")
    written = b"".join(path.read_bytes() for path in sca.project.glob("*.md"))
    assert b"cents" in written and b"5433" not in written
    sca("rules", "--edit", rule_id, "--scope", "project")
    sca("apply", "--yes", cwd=sca.project)
    assert hook.start() is None
    assert "Next: sca apply" in sca.raw("rules", "--edit", rule_id, "--scope", "local", "--text")[1]
    sca("apply", "--yes", cwd=sca.project)
    assert b"".join(path.read_bytes() for path in sca.project.glob("*.md")) == written


def test_review_can_make_a_candidate_local(sca, hook):
    record = sca.analysed(corrected(Claude, sca.project, "Use my own venv"))
    sca.review(record, "edit_content", "--scope", "local")
    sca.accept(record)
    assert sca("rules")["rules"][0]["scope"] == "local" and "my own venv" in hook.start()
    sca.accept(sca.analysed(corrected(Claude, sca.project, "Use my own venv")))
    assert [rule["scope"] for rule in sca("rules")["rules"]] == ["local"]


def test_rules_that_a_host_would_cut_come_whole_with_the_next_prompt(sca, hook):
    add_rule(sca, "a " * 3000 + "FIRST", "--scope", "local")
    add_rule(sca, "b " * 3000 + "SECOND", "--scope", "local")
    too_long = add_rule(sca, "长" * 4000, "--scope", "local")
    assert hook.start().endswith("FIRST") and hook.prompt().endswith("SECOND")
    assert f"{too_long} is too long" in sca.raw("doctor")[1]


def test_a_pause_holds_until_that_agent_can_have_read_it(sca, hook):
    guarded_rule(sca, {"runs": ["pytest"]})
    session = Claude(sca.project)
    for call, reply in (("a", "one"), ("b", "one"), ("c", "two")):
        session.row("assistant", message={"id": reply, "content": [{"id": call}]})
    path = str(session.save())
    assert [bool(hook.run("pytest", transcript_path=path, tool_use_id=c)) for c in "abc"] == [
        1,
        1,
        0,
    ]
    assert hook.run("pytest", agent_id="first") and hook.run("pytest", agent_id="second")


@pytest.mark.parametrize("failed", [False, True])
def test_unless_ran_is_not_met_by_a_run_that_failed(sca, hook, failed):
    guarded_rule(sca, {"runs": ["git commit"], "unless_ran": ["make lint"], "action": "deny"})
    session = Claude(sca.project).run("make lint", error=failed)
    call_id = session.rows[0]["message"]["content"][0]["id"]
    hook.write("cart.py")
    hook.run("make lint", transcript_path=str(session.save()), tool_use_id=call_id)
    assert bool(hook.run("git commit")) == failed


def test_an_edit_is_judged_by_the_line_that_results(sca, hook):
    guarded_rule(sca, {"adds": ": any", "action": "deny"}, "No any.", "--scope", "user")
    (sca.project / "a.ts").write_text("let a: string\nlet b: any = 1\n")

    def edit(old, new):
        return hook.call("Edit", {"file_path": "a.ts", "old_string": old, "new_string": new})

    assert edit("string", "any") and not edit("let b: any", "  let b: any")
    assert not hook.write("../.claude/plans/a.md", ": any") and not hook.write("../../a", ": any")


def test_a_guard_reaches_into_nested_repositories_but_not_out_of_dotfiles(sca, hook):
    guarded_rule(sca, {"edits": ["vendor/**"], "action": "deny"})
    repository(sca.project / "vendor")
    assert hook.write("vendor/a.c")
    repository(sca.home)
    work, notes = sca.home / "work", sca.home / "notes"
    for folder in (work, notes):
        folder.mkdir()
    guarded_rule(sca, NO_PYTEST, project=work)
    assert hook.run(f"cd {repository(work / 'api').name} && pytest", work)
    assert not hook.run("pytest", notes) and not hook.run("pytest", sca.home)


def test_the_branch_is_read_from_a_reftable(sca, hook):
    guarded_rule(sca, {"runs": ["git commit"], "on_branch": ["main"], "action": "deny"})
    (sca.project / ".git/HEAD").write_text("ref: refs/heads/.invalid\n")
    (tables := sca.project / ".git/reftable").mkdir()
    for name, branch in (("old", b"side"), ("new", b"main")):
        (tables / name).write_bytes(b"REFT\1\0\x10\0r\0\0\x38\0\x23HEAD\0\x0frefs/heads/" + branch)
    (tables / "tables.list").write_text("old\nnew\n")
    assert hook.run("git commit")

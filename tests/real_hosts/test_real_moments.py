"""Reminders, finish checks and folders' rules in the real Claude Code and Codex."""

import json

import pytest

from pipeline.guards.checks import compiled
from pipeline.guards.traces import read_log
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from pipeline.storage.root import Root
from runner.base.settings import default_settings
from runner.rules.history import past_sessions
from tests.real_hosts.scripted import command, converse, subagent, write
from tests.support.guards import add_rule, guarded_rule

pytestmark = pytest.mark.real_hosts
each_way = pytest.mark.parametrize("way", ["claude", "codex", "codex code mode"])
each_host = pytest.mark.parametrize("way", ["claude", "codex code mode"])
REMINDER = "reminder] The user has this rule: "
FINISH = {"finish": True, "edited": ["*.py"], "unless_ran": ["stat"]}


def logged(sca):
    return [(line.subject, line.act) for line in read_log(str(sca.root), "fired")]


def back_tested(sca):
    """What a replay of the transcripts does, in the form of the hook's log."""
    catalog = Catalog(Root(sca.root))
    guards = [compiled(e.guard, e.rule_id) for e in load_ledger(catalog).body.rules if e.guard]
    replayed = past_sessions(catalog, default_settings(), None, 3600).replay(guards)
    return [(hit.guard_id, hit.act) for session in replayed for hit in session.hits if hit.act]


def said_by_the_user(sca):
    files = [*sca.home.glob(".claude/projects/*/*.jsonl"), *sca.home.rglob("rollout-*.jsonl")]
    sessions = sca("inspect", *files)["sessions"]
    return [m["text"] for e in sessions if e["kind"] != "subagent" for m in e["messages"]]


@each_way
def test_each_moment_acts_once_and_the_back_test_agrees_with_the_log(sca, server, project, way):
    asked = guarded_rule(sca, {"asked": "(?i)going"}, "Rule at the prompt")
    topic = guarded_rule(sca, {"edits": ["*.py"], "action": "remind"}, "Rule at the edit")
    refusal = guarded_rule(sca, {"runs": ["touch"]}, "Rule at the command")
    finish = guarded_rule(sca, FINISH, "Rule at the end")
    calls = write(way, project / "a.py"), write(way, project / "b.py"), command(way, "touch c")
    requests = converse(server, way, project, *calls, continued=1)

    assert [each.count(f"{REMINDER}Rule at the prompt") for each in requests] == [1] * 5
    assert [each.count(f"{REMINDER}Rule at the edit") for each in requests] == [0, 1, 1, 1, 1]
    assert ["rule: Rule at the end" in each for each in requests] == [False] * 4 + [True]
    acts = [(asked, "remind"), (topic, "remind"), (refusal, "interrupt"), (finish, "interrupt")]
    assert logged(sca) == back_tested(sca) == acts
    assert said_by_the_user(sca) == ["Get going."]
    by_id = {each["rule_id"]: each["after_refusal"] for each in sca("stats")["rules"]}
    assert (by_id[refusal]["complied"], by_id[finish]["repeated"]) == (1, 1)


@each_host
def test_a_turn_that_did_the_work_or_only_talked_is_not_continued(sca, server, project, way):
    guarded_rule(sca, FINISH)
    converse(server, way, project, write(way, project / "a.py"), command(way, "stat a.py"))
    converse(server, way, project)
    assert logged(sca) == back_tested(sca) == []


@each_host
def test_a_subagent_is_reminded_too_and_its_edit_makes_the_check_due(sca, server, project, way):
    topic = guarded_rule(sca, {"edits": ["*.py"], "action": "remind"}, "Rule at the edit")
    finish = guarded_rule(sca, FINISH, "Rule at the end")
    tasks = {"Task one": [write(way, project / "b.py"), write(way, project / "c.py")]}
    calls = write(way, project / "a.py"), *subagent(way, "one")
    heard = converse(server, way, project, *calls, tasks=tasks)

    its_own = [each for each in heard if "Get going." not in each]
    assert [each.count(f"{REMINDER}Rule at the edit") for each in its_own] == [0, 1, 1]
    assert "rule: Rule at the end" in heard[-1]
    assert "rule: Rule at the end" not in json.dumps(its_own)
    acts = [(topic, "remind"), (topic, "remind"), (finish, "interrupt")]
    assert logged(sca) == back_tested(sca) == acts


@each_host
def test_a_folders_rule_reaches_the_model_only_once_it_works_there(sca, server, project, way):
    for name in ("web", "api"):
        (project / name).mkdir()
    add_rule(sca, "Use the design tokens.", "--folder", "web")
    sca("apply", "--yes", cwd=project)
    calls = write(way, project / "api/a.py"), write(way, project / "web/a.css")
    requests = converse(server, way, project, *calls)
    assert ["design tokens" in each for each in requests] == [False, False, True]

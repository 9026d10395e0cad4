"""Discovery, the queue, repair, budgets and failures."""

import json
import time

import pytest

from tests.support.harness import snapshot, targets
from tests.support.transcripts import HOUR, Claude, Codex, corrected

DAY = 24 * HOUR


def sessions(sca, count, kind=Claude):
    """In one project, oldest first."""
    for number in range(count):
        corrected(kind, sca.project, f"Rule {number}").save(age=DAY - number)


def rules_sent(sca):
    return [targets(packet)[-1].partition("RULE: ")[2] for packet in sca.packets()]


def only_record(sca):
    [record] = sca("status", "--records")["records"]
    return sca.header(record["record_id"])


def test_it_takes_recent_idle_interactive_sessions_and_reports_what_is_new(sca, home):
    corrected(Claude, sca.project, "Taken").save()
    corrected(Claude, sca.project).save(age=4 * DAY)
    corrected(Claude, sca.project).save(age=60)
    corrected(Codex, sca.project, source="exec").save()
    corrected(Codex, sca.project, source={"subagent": "review"}).save()
    empty = Claude(sca.project).save()
    result = sca.drain()
    counts = [result[key] for key in ("registered", "completed", "queued", "model_calls")]
    assert (counts, result["new_candidates"]) == ([1, 1, 0, 1], 1)
    assert [(each["path"], each["code"]) for each in result["skipped"]] == [
        (str(empty), "transcript_empty")
    ]
    assert result["usage"] == {"input_tokens": None, "output_tokens": None, "cost_usd": None}
    [found] = result["candidates"]
    assert sca(*found["review_command"].split()[1:])["candidate"]["title"] == "Taken"
    assert only_record(sca)["trigger"] == "scheduled_drain"
    assert not list(sca.root.glob("runtime/packets/*")) and not list(
        sca.root.glob("runtime/calls/*")
    )


def test_what_the_cap_leaves_is_taken_next_time_however_old(sca):
    for number in range(3):
        corrected(Claude, sca.project, f"Rule {number}").save(age=(20 - number) * DAY)
    first = sca.drain("--since", "30d", "--discover-limit", 2)
    assert (first["registered"], first["undiscovered"]) == (2, 1)
    assert sca.drain()["registered"] == 1
    assert rules_sent(sca) == ["Rule 0", "Rule 1", "Rule 2"]


def test_after_a_gap_discovery_reaches_back_to_the_last_one(sca):
    sca.drain("--idle", "10d")
    corrected(Claude, sca.project).save(age=9 * DAY)
    corrected(Claude, sca.project).save(age=11 * DAY)
    assert sca.drain()["registered"] == 1


def test_filters_choose_sessions(sca):
    for kind, folder in ((Claude, "/a"), (Claude, "/ab"), (Codex, "/a/src"), (Codex, "/c")):
        corrected(kind, folder).save()
    assert sca.drain("--no-discover")["registered"] == 0
    assert sca.drain("--workspace", "/a", "--host", "codex")["completed"] == 1
    assert sca.drain("--workspace", "/a")["completed"] == 1
    assert sca.drain()["completed"] == 2


def test_a_dry_run_writes_nothing_and_foretells_the_bytes(sca, home):
    parent = corrected(Claude, sca.project)
    parent.save(age=DAY)
    parent.fork().save()
    Codex("/other").talk(*map(str, range(70))).save()
    before = snapshot(home, skip=())
    plan = sca("drain", "--dry-run")["plan"]
    assert [(each["agent"], each["sessions"], each["calls"]) for each in plan] == [
        ("claude", 1, 1),
        ("codex", 1, 2),
    ]
    assert snapshot(home, skip=()) == before and not sca.root.exists()
    sca.drain()
    assert sum(each["bytes"] for each in plan) == sum(
        len(c["prompt"].encode()) for c in sca.calls()
    )


def test_a_refused_answer_gets_one_repair_that_carries_the_faults(sca):
    sessions(sca, 1)
    sca.script({"misquote": True})
    result = sca.drain(exit=1)
    assert (result["model_calls"], result["failed"][0]["code"]) == (2, "citation_mismatch")
    assert "episodes[0].citations[0].quote" in sca.calls()[1]["prompt"]
    sca.script({"misquote": True}, {})
    assert sca.drain()["completed"] == 1
    assert (len(sca.calls()), only_record(sca)["attempts"]) == (4, 0)


def test_one_bad_record_never_stops_a_drain_and_goes_last_next_time(sca):
    sessions(sca, 3)
    sca.script({"exit": 1, "stderr": "It crashed"}, {})
    result = sca.drain("--limit", 2, exit=1)
    assert (result["completed"], result["queued"]) == (1, 2)
    assert "It crashed" in result["failed"][0]["reason"]
    sca.drain()
    assert rules_sent(sca) == ["Rule 0", "Rule 1", "Rule 2", "Rule 0"]


def test_three_failed_records_in_a_row_stop_that_agent_only(sca):
    sca.install_hosts()
    sessions(sca, 5)
    corrected(Codex, sca.project).save()
    sca.script(*[{"say": "Sorry."}] * 3, {})
    result = sca("drain", "--no-recap", exit=1)
    assert (len(result["failed"]), result["completed"], result["model_calls"]) == (3, 1, 4)
    assert [each["code"] for each in result["skipped"]] == ["agent_stopped"] * 2


def test_an_agents_failure_costs_no_attempt_and_ends_its_calls(sca):
    sca.install_hosts()
    sessions(sca, 3)
    corrected(Codex, sca.project).save()
    said = {"is_error": True, "api_error": "no_credential", "result": "Not logged in"}
    sca.script({"exit": 1, "stdout": json.dumps(said)}, {})
    result = sca("drain", exit=2)
    assert (result["error"]["code"], result["failed"]) == ("agent_logged_out", [])
    assert (result["completed"], result["queued"], result["model_calls"]) == (1, 3, 2)
    headers = [sca.header(each["record_id"]) for each in result["skipped"]]
    assert [(h["analysis_status"], h["attempts"], h["lease"]) for h in headers] == [
        ("pending", 0, None)
    ] * 3
    assert "claude auth login" in sca("status")["failures"][0]["next_step"]


def test_with_no_agent_it_registers_and_says_what_to_install(sca):
    sessions(sca, 2)
    result = sca("drain", exit=2)
    assert (result["registered"], result["queued"], result["model_calls"]) == (2, 2, 0)
    assert "@anthropic-ai/claude-code" in result["error"]["next_step"]
    assert sca.error("drain", "--agent-command", "nothing-here")["code"] == "agent_missing"


@pytest.mark.parametrize(
    ("budget", "calls"),
    [
        (("--limit", 1), 1),
        (("--max-tokens", 2000), 2),
        (("--max-cost", 0.03), 3),
        (("--max-time", "0s"), 0),
    ],
)
def test_a_budget_stops_new_calls(sca, budget, calls):
    sca.install_hosts()
    sessions(sca, 4)
    result = sca("drain", "--no-recap", *budget)
    assert (result["model_calls"], result["queued"]) == (calls, 4 - calls)
    assert sca("status")["usage"] == {"tokens": 1050 * calls, "cost_usd": 0.01 * calls}


def test_a_record_that_needs_no_call_takes_no_place_under_the_limit(sca):
    Claude("/a").talk("Only this").save(age=DAY)
    corrected(Claude, "/b").save()
    assert sca.drain("--limit", 1)["completed"] == 2


def test_a_refused_answer_that_the_budget_cannot_repair_costs_an_attempt(sca):
    sca.install_hosts()
    sessions(sca, 1)
    sca.script({"misquote": True})
    assert sca("drain", "--max-cost", 0.01, exit=1)["model_calls"] == 1
    assert only_record(sca)["attempts"] == 1


def test_an_error_that_sca_does_not_know_is_the_records_and_is_masked(sca):
    sca.install_hosts()
    sessions(sca, 2)
    said = {"is_error": True, "api_error_status": 400, "result": "Odd: API_KEY=made-up-value"}
    sca.script({"exit": 1, "stdout": json.dumps(said)}, {})
    result = sca("drain", "--no-recap", exit=1)
    assert result["completed"] == 1 and "made-up-value" not in str(result)


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ({"exit": 1, "stderr": "HTTP 400: the account is in a state with no known name"}, 2),
        ({"say": ""}, 2),
        ({"sleep": 30}, 1),
    ],
    ids=["crash", "silence", "timeout"],
)
def test_an_agent_that_answers_nothing_costs_no_attempt(sca, step, status):
    sessions(sca, 1)
    sca.script(step)
    sca.drain("--timeout", "1s" if "sleep" in step else "1m", exit=status)
    assert (only_record(sca)["attempts"], only_record(sca)["lease"]) == (0, None)
    assert "Rule 0" not in sca.calls()[-1]["prompt"]
    sca.script({})
    assert sca.drain()["completed"] == 1


def test_an_agent_that_breaks_down_in_mid_drain_costs_no_attempt(sca):
    sessions(sca, 2)
    sca.script({}, {"exit": 1})
    result = sca.drain(exit=2)
    assert (result["completed"], result["failed"]) == (1, [])
    assert sca.header(result["skipped"][0]["record_id"])["attempts"] == 0


def test_a_lone_record_that_crashes_a_working_agent_is_given_up(sca):
    sessions(sca, 1)
    sca.script(*[{"exit": 1}, {}] * 3)
    assert [sca.drain(exit=1)["failed"][0]["given_up"] for _ in range(3)] == [False, False, True]


def test_a_session_whose_files_are_gone_fails_at_once(sca):
    session = corrected(Claude, sca.project)
    record_id = sca.register(session)
    session.path.unlink()
    assert sca.drain(exit=1)["failed"][0]["code"] == "transcript_missing"
    assert sca.header(record_id)["analysis_status"] == "failed"
    session.save()
    assert (sca.drain()["completed"], sca.drain("--retry-failed")["completed"]) == (0, 1)


def test_a_record_that_cannot_be_written_is_reported_and_stops_no_other(sca):
    grown = corrected(Claude, sca.project)
    completed, waiting = sca.analysed(grown), sca.register(corrected(Claude, sca.project))
    grown.talk("RULE: Another").save()
    for record_id in (completed, waiting):
        # Permissions would not stop root. A folder in place of the temporary file stops anyone.
        sca.file(record_id, ".analyze.md.sca-tmp").mkdir()
    corrected(Claude, sca.project).save()
    result = sca.drain(exit=1)
    reported = {each["record_id"]: each["code"] for each in result["failed"] + result["skipped"]}
    assert reported == dict.fromkeys((completed, waiting), "record_unwritable")
    assert (result["completed"], result["model_calls"]) == (1, 1)


def test_logs_hold_no_transcript_text(sca):
    sessions(sca, 1)
    sca.script({"exit": 1, "stderr": "Rule 0"}, {})
    _, _, stderr = sca.raw("drain", "--agent-command", sca.agent)
    logged = (sca.root / "runtime" / "logs" / "sca.jsonl").read_text()
    assert stderr == logged and "Rule 0" not in logged
    assert [json.loads(line)["event"] for line in logged.splitlines()] == ["setback", "drained"]


def test_if_due_runs_once_and_again_after_an_agent_cut_it_short(sca):
    yearly = ("--if-due", "--cron", "0 0 1 1 *")
    sessions(sca, 1)
    sca("drain", *yearly, exit=2)
    assert sca.drain(*yearly)["completed"] == 1
    sessions(sca, 1)
    assert sca.drain(*yearly)["due"] is False
    state = sca.root / "runtime" / "state.json"
    year = time.gmtime().tm_year
    for last in (year - 3, year + 3):
        state.write_text(json.dumps({"last_whole_run": f"{last}-06-01T00:00:00Z"}))
        assert [sca.drain(*yearly)["due"] for _ in range(2)] == [True, False]


def test_a_flag_beats_a_variable_which_beats_the_file(sca):
    sca.install_hosts()
    sessions(sca, 7)
    sca.configure('\ufefflimit = 1\r\n\r\nrule_language = "中文"\r\n[claude]\r\nmodel = "haiku"')
    variables = {"SCA_LIMIT": "2", "SCA_CLAUDE__EFFORT": "low"}
    assert sca("drain", "--no-recap")["completed"] == 1
    assert sca("drain", "--no-recap", env=variables)["completed"] == 2
    assert sca("drain", "--no-recap", "--limit", 3, env=variables)["completed"] == 3
    assert {"haiku", "low"} <= set(sca.calls()[-1]["argv"])
    assert sca.packets()[-1]["rule_language"] == "中文"


def test_a_bad_setting_is_named_and_nothing_is_written(sca):
    for text, named in (
        ("limt = 1", "limt"),
        ('since = "soon"', "soon"),
        ("[claude]\nx = 1", "claude.x"),
        ("[", "TOML"),
    ):
        sca.configure(text)
        error = sca.error("drain")
        assert (error["code"], named in error["message"]) == ("config_invalid", True)
    sca.configure("")
    assert "SCA_JOBS" in sca.error("drain", env={"SCA_JOBS": "0"})["message"]
    assert "--idle" in sca.error("drain", "--idle", "soon", exit=3)["message"]
    assert [path.name for path in sca.root.iterdir()] == ["config.toml"]

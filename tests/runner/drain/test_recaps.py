"""When a drain recaps, what a failed recap costs, and the dry run."""

import json
import shlex
import sys

from tests.support.harness import snapshot, targets
from tests.support.transcripts import HOUR, Claude, corrected

OLD_AGENT = {"say": json.dumps({"processed_users": [], "episodes": [], "candidates": []})}


def sessions(folder, count, **options):
    for _ in range(count):
        Claude(folder).talk("Add a discount.", "Remember, open drafts").save(**options)


def drain(sca, *arguments, **options):
    return sca("drain", "--agent-command", sca.agent, *arguments, **options)


def test_a_repeat_shows_on_the_night_of_its_second_session_with_no_further_call(sca):
    sessions(sca.project, 1)
    assert (drain(sca)["model_calls"], sca("inbox")["lessons"]) == (1, [])
    sessions(sca.project, 1)
    result = drain(sca)
    assert (result["recaps"], result["model_calls"], result["new_lessons"]) == (1, 1, 1)
    assert [each["sessions"] for each in sca("inbox")["lessons"]] == [2]
    assert drain(sca)["model_calls"] == sca.recap()["model_calls"] == 0


def test_small_sessions_share_a_call_and_each_gets_its_own_record(sca):
    first = corrected(Claude, sca.project, "Use cents")
    first.save(age=2 * HOUR)
    corrected(Claude, sca.project, "Use cents").save()
    Claude(sca.project).talk("Go.", "No, the other one.").save()
    Claude(sca.project).user("Remember, a lone message").save()
    first.fork().talk("More.").save(age=HOUR - 60)
    result = drain(sca, "--limit", 3)
    assert (result["model_calls"], result["new_candidates"]) == (1, 1)
    assert 'a lone message" (new)' in sca.calls()[0]["prompt"]
    assert drain(sca)["queued"] == 0 and targets(sca.packets()[-1]) == ["More."]
    assert [each["sessions"] for each in sca("inbox")["lessons"]] == [2]
    assert len({each["record_id"] for each in sca("corrections")["corrections"]}) == 3
    sca("validate", "--all")


def test_context_cited_from_the_session_above_is_dropped_with_no_repair_call(sca):
    for _ in range(2):
        Claude(sca.project).talk("Go.", "No, the other one.").save()
    episode = {"message": "u4", "quote": "No", "issue": "Wrong", "correction": "high"}
    said = {"reviewed": ["u1", "u2", "u3", "u4"], "episodes": [episode | {"before": "e1"}]}
    sca.script({"say": json.dumps(said | {"patterns": []})})
    assert drain(sca)["model_calls"] == 1 and len(sca("corrections")["corrections"]) == 1
    sca("validate", "--all")


def test_a_session_that_spoils_a_shared_call_is_the_only_one_charged(sca):
    sessions(sca.project, 3)
    sca.script({"say": "Prose."}, {}, {"say": "Prose."}, {})
    result = drain(sca, exit=1)
    assert (result["completed"], len(result["failed"]), result["new_lessons"]) == (2, 1, 1)
    assert drain(sca)["completed"] == 1


def test_a_waiting_lessons_wording_follows_its_sayings_and_a_rule_gets_a_suggestion(sca):
    (sca.project / "CLAUDE.md").write_text("Open pull requests ready for review.\n")
    sessions(sca.project, 2)
    drain(sca)
    [lesson] = sca("inbox")["lessons"]

    def noted(**note):
        sessions(sca.project, 1)
        notes = {"patterns": [], "lesson_notes": [{"id": lesson["id"], **note}]}
        sca.script({"say": json.dumps({"reviewed": ["u1", "u2"], **notes})})
        assert drain(sca)["model_calls"] == 1

    noted(title="Wider", proposed_content="Drafts, always.", conflicts_with="i1")
    [wider] = sca("inbox")["lessons"]
    assert (wider["title"], wider["conflicts_with_line"]["line"]) == ("Wider", 1)
    sca.accept(lesson["record_id"])
    noted(title="Widest", proposed_content="Drafts, even for docs.")
    assert sca.packets()[-1]["known_lessons"][0]["content"] == "Drafts, always."
    assert sca("rules")["rules"][0]["content"] == "Drafts, always."
    [suggestion] = sca("inbox")["suggestions"]
    sca("inbox", "--accept", suggestion["id"])
    assert sca("rules")["rules"][0]["content"] == "Drafts, even for docs."
    assert not sca("inbox")["suggestions"] and not sca("validate", "--all")["problems"]


def test_at_most_three_recaps_outside_the_limit_the_most_active_first(sca):
    for name, count in (("a", 3), ("b", 6), ("c", 4), ("d", 5)):
        sessions(sca.home / name, count)
    assert drain(sca, "--limit", 0)["recaps"] == 3
    assert [len(call["packet"]["evidence"]) for call in sca.calls()] == [12, 10, 8]
    assert drain(sca, "--limit", 0)["recaps"] == 1


def test_recaps_stay_inside_the_other_caps(sca):
    sca.install_hosts()
    sessions(sca.home / "a", 3), sessions(sca.home / "b", 3)
    result = sca("drain", "--max-tokens", 1000, "--jobs", 1)
    assert (result["model_calls"], result["stopped_by"]) == (1, "--max-tokens")
    assert sca("status")["usage"]["tokens"] == result["usage"]["input_tokens"] + 50


def test_a_flag_a_setting_or_a_named_record_makes_none(sca):
    sessions(sca.project, 3)
    assert drain(sca, "--no-recap", "--limit", 0)["recaps"] == 0
    record_id = sca("status", "--records")["records"][0]["record_id"]
    assert drain(sca, "--record", record_id)["recaps"] == 0
    sca.configure("recap = false")
    assert drain(sca)["recaps"] == 0
    assert sca.recap()["new_lessons"] == 1


def test_a_failed_recap_is_a_warning_and_is_read_the_next_night(sca):
    for name in "abc":
        sessions(sca.home / name, 3)
    drain(sca, "--no-recap")
    sca.script(OLD_AGENT, {"say": "Prose."}, {"exit": 1}, {})
    result = drain(sca)
    assert (result["recaps"], result["failed"]) == (3, [])
    assert len(result["warnings"]) == 3 and "`sca recap`" in result["warnings"][0]
    # An agent command that knows only sessions would fail again, and is left alone.
    assert drain(sca)["new_lessons"] == 2 and sca.recap()["new_lessons"] == 1


def test_a_missing_agent_is_an_error_and_pauses_nothing(sca):
    sessions(sca.project, 3)
    assert sca.error("recap")["code"] == "agent_missing"
    assert drain(sca)["recaps"] == 1


def test_a_dry_run_foretells_the_recap_and_names_older_history(sca):
    sessions(sca.project, 3, age=5 * 24 * HOUR)
    sessions(sca.project, 2, age=44.5 * 24 * HOUR)
    before = snapshot(sca.home, skip=())
    result = sca.recap("--dry-run")
    assert snapshot(sca.home, skip=()) == before
    assert result["older"] == {"transcripts": 2, "since": "45d"}
    assert "--since 45d" in sca.raw("recap", "--dry-run", "--text")[1]
    [share] = result["plan"]
    assert sca.recap()["queued"] == share["sessions"] == 3
    assert share["bytes"] == len(sca.calls()[0]["prompt"].encode())
    assert share["bytes"] / 5 < share["estimated_tokens"] < share["bytes"] / 3


def test_a_drains_dry_run_counts_its_recap(sca):
    sessions(sca.project, 3)
    [share] = drain(sca, "--dry-run")["plan"]
    assert (share["sessions"], share["calls"], share["recaps"]) == (3, 1, 1)
    assert drain(sca)["model_calls"] == 1 and share["bytes"] == len(
        sca.calls()[0]["prompt"].encode()
    )


def test_a_recap_keeps_to_its_workspace_and_does_not_count_as_the_nightly_drain(sca):
    sessions(sca.project, 2), sessions(sca.home / "other", 2)
    assert sca.recap("--workspace", sca.project)["model_calls"] == 1
    assert sca.recap()["model_calls"] == 1
    assert drain(sca, "--if-due")["completed"] == 4


def test_an_agent_command_that_knows_only_session_packets_still_completes_its_drain(sca):
    """It reads the packet's file, and answers every call in the first release's form."""
    script = sca.home / "old_agent.py"
    script.write_text(
        "import json, os\n"
        "packet = json.load(open(os.environ['SCA_PACKET']))\n"
        "assert all(each['excerpt'] and each['kind'] for each in packet['evidence'])\n"
        "receipts = [each | {'status': 'reviewed'} for each in packet['user_coverage']]\n"
        "print(json.dumps({'processed_users': receipts, 'episodes': [], 'candidates': []}))\n"
    )
    sessions(sca.project, 4)
    result = sca("drain", "--agent-command", shlex.join([sys.executable, str(script)]))
    assert (result["completed"], result["failed"], len(result["warnings"])) == (4, [], 1)


def test_no_commands_output_is_sent(sca):
    session = Claude(sca.project).user("Go.").run("make", "Customer 7 is missing", error=True)
    session.user("No, the other one.").save()
    drain(sca)
    [call] = sca.calls()
    assert "run: make" in call["prompt"] and "Customer 7" not in json.dumps(call)

"""When a drain recaps, what a failed recap costs, and the dry run."""

import json
import shlex
import sys

from tests.support.harness import snapshot
from tests.support.transcripts import HOUR, Claude

OLD_AGENT = {"say": json.dumps({"processed_users": [], "episodes": [], "candidates": []})}


def sessions(folder, count, **options):
    for _ in range(count):
        Claude(folder).talk("Add a discount.", "Remember, open drafts").save(**options)


def drain(sca, *arguments, **options):
    return sca("drain", "--agent-command", sca.agent, *arguments, **options)


def kinds(sca):
    return [call["packet"]["kind"] for call in sca.calls()]


def test_a_drain_recaps_first_once_three_sessions_are_unread(sca):
    sessions(sca.project, 2)
    assert drain(sca)["recaps"] == 0
    sessions(sca.project, 1)
    result = drain(sca)
    assert (result["recaps"], result["model_calls"], result["new_candidates"]) == (1, 2, 1)
    assert kinds(sca) == ["session", "session", "recap", "session"]
    sessions(sca.project, 2)
    assert drain(sca)["recaps"] == 0


def test_at_most_three_recaps_outside_the_limit_the_most_active_first(sca):
    for name, count in (("a", 3), ("b", 6), ("c", 4), ("d", 5)):
        sessions(sca.home / name, count)
    assert drain(sca, "--limit", 0)["recaps"] == 3
    assert [len(call["packet"]["evidence"]) for call in sca.calls()] == [12, 10, 8]
    assert drain(sca, "--limit", 0)["recaps"] == 1


def test_recaps_stay_inside_the_other_caps(sca):
    sca.install_hosts()
    sessions(sca.home / "a", 3), sessions(sca.home / "b", 3)
    result = sca("drain", "--max-tokens", 1000)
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


def test_a_failed_recap_is_a_warning_and_is_not_paid_for_every_night(sca):
    for name in "abc":
        sessions(sca.home / name, 3)
    sca.script(OLD_AGENT, {"say": "Prose."}, {"exit": 1}, {})
    result = drain(sca)
    assert (result["recaps"], result["completed"], result["failed"]) == (3, 9, [])
    assert len(result["warnings"]) == 3 and "`sca recap`" in result["warnings"][0]
    sessions(sca.home / "a", 3)
    assert drain(sca)["recaps"] == 0
    assert sca.recap()["new_lessons"] == 3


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
    assert (share["sessions"], share["calls"], share["recaps"]) == (3, 4, 1)
    assert drain(sca)["model_calls"] == 4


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

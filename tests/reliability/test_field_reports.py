"""Ways in which similar tools failed their users.

The others are in test_races.py (orphaned processes), test_schedule.py (a job without USER),
test_lessons.py (a fork's copies, a ranked inbox) and real_hosts/ (hooks, sca's own sessions).
"""

import json
import subprocess
import sys

from tests.support.harness import SCA, targets
from tests.support.transcripts import HOUR, Claude, Codex, corrected


def test_a_drain_never_mines_calls_of_its_own(sca):
    sca.install_hosts()
    headless = corrected(Claude, sca.project)
    headless.rows = [row | {"entrypoint": "sdk-cli"} for row in headless.rows]
    headless.save()
    corrected(Codex, sca.project, thread_source="sca").save()
    named = corrected(Claude, sca.project)
    sca.script({"session": named.id})
    sca("run", "Hi", "--session", "mine")
    named.save()
    assert sca("drain")["registered"] == 0


def test_hooks_are_switched_off_and_nesting_variables_are_removed(sca):
    sca.install_hosts()
    corrected(Claude, "/a").save()
    corrected(Codex, "/a").save()
    sca("drain", env={"CLAUDECODE": "1", "CODEX_THREAD_ID": "t"})
    for call in sca.calls():
        assert {"--safe-mode", "features.hooks=false"} & set(call["argv"])
        assert not {"CLAUDECODE", "CODEX_THREAD_ID"} & set(call["env"])
    assert len(sca.calls()) == 2


def test_api_keys_are_withheld_unless_asked_for(sca):
    sca.install_hosts()
    keys = {"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY"}
    for options, expected in (((), []), (("--use-api-key", "codex"), ["codex"])):
        corrected(Claude, "/a").save()
        corrected(Codex, "/a").save()
        sca("drain", *options, env=dict.fromkeys(keys.values(), "made-up"))
        assert [c["name"] for c in sca.calls()[-2:] if keys[c["name"]] in c["env"]] == expected


def test_an_apology_completes_nothing_and_is_tried_three_times_only(sca):
    record_id = sca.register(corrected(Claude, sca.project))
    sca.script({"say": "I am sorry, I cannot help."})
    seen = []
    for exit in (1, 1, 1, 0):
        sca.drain(exit=exit)
        seen.append(sca.header(record_id)["analysis_status"])
    assert (seen, len(sca.calls())) == (["pending", "pending", "failed", "failed"], 3)
    assert "--retry-failed" in sca("status")["failures"][0]["next_step"]


def test_a_new_format_is_reported_and_not_marked_analysed(sca):
    session = Codex(sca.project).row("event_msg", type="human_spoke", words="No").agent("Sorry.")
    record_id = sca.register(session)
    assert sca.drain(exit=1)["failed"][0]["code"] == "transcript_unsupported"
    assert sca.header(record_id)["analysis_status"] == "pending"
    assert (
        sca("inspect", session.path)["sessions"][0]["problem"]["code"] == "transcript_unsupported"
    )


def test_a_session_of_nothing_but_unknown_rows_is_not_taken_for_empty(sca):
    session = Codex(sca.project)
    session.save()
    assert sca.drain()["completed"] == 1
    for _ in range(40):
        session.row("new_envelope", words="No")
    session.save()
    assert sca.drain(exit=1)["failed"][0]["code"] == "transcript_unsupported"


def test_projects_that_share_a_history_folder_share_no_lessons(sca):
    paths = [corrected(Claude, f"/clients/{name}").save() for name in "甲乙"]
    assert paths[0].parent == paths[1].parent
    sca.drain("--jobs", 1)
    assert [packet["known_lessons"] for packet in sca.packets()] == [[], []]
    assert {each["project"] for each in sca("inbox")["lessons"]} == {"/clients/甲", "/clients/乙"}


def test_a_huge_transcript_is_streamed(sca):
    session = corrected(Claude, sca.project)
    path = session.save()
    image = Claude(sca.project).run("screenshot", "A" * 20_000_000).text().encode()
    with path.open("ab") as file:
        file.writelines([image] * 15)
    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    argv = [
        sys.executable,
        "-c",
        measure,
        *SCA,
        "drain",
        "--idle",
        "0",
        "--agent-command",
        sca.agent,
    ]
    result, peak = subprocess.run(argv, capture_output=True, check=True).stdout.splitlines()
    path.unlink()
    assert json.loads(result)["completed"] == 1
    assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 250_000_000


def test_half_a_surrogate_pair_keeps_its_message(sca):
    path = corrected(Claude, sca.project, "Cut HALF here, whole PAIR").save()
    text = path.read_text().replace("HALF", r"\ud83d").replace("PAIR", r"\ud83d\ude00")
    path.write_text(text)
    assert sca.drain("--idle", 0)["candidates"][0]["title"] == "Cut \ufffd here, whole 😀"


def test_budgets_are_in_utf8_bytes(sca):
    Claude(sca.project).talk(*(f"{number}" + "字" * 500 for number in range(20))).save()
    sca.drain("--max-bytes", 8000)
    sizes = [len(json.dumps(p["evidence"], ensure_ascii=False).encode()) for p in sca.packets()]
    assert max(sizes) <= 8000 and sum(len(targets(packet)) for packet in sca.packets()) == 20


def test_review_outlives_the_transcript_and_status_warns_before_one_expires(sca):
    session = corrected(Claude, sca.project)
    record_id = sca.analysed(session)
    session.path.unlink()
    queued = corrected(Claude, sca.project).save(age=28 * 24 * HOUR)
    sca("register", "--transcript", queued)
    assert [each["transcript_path"] for each in sca("status")["expiring"]] == [str(queued)]
    sca.drain()
    detail = sca("review", record_id, "--candidate", "learning-001", "--full")["candidate"]
    assert detail["evidence"][0]["excerpt"].startswith("No, not like that.")
    assert sca.accept(record_id) and sca("status")["expiring"] == []


def test_keys_are_masked_before_anything_is_sent_or_stored(sca):
    key = "ghp" + "_aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
    session = Claude(sca.project).user("Go").edit(".env", new=key).agent(f"I used {key}")
    # Wherever a cut falls, it must not leave half of a key.
    for padding in range(60, 140, 20):
        session.run(
            f"{'x ' * (padding // 2)}{key}", f"{'y' * padding} {key} {'z ' * 900}", error=True
        )
        session.user(f"No, {key} is private. RULE: Never print {key}")
    sca.analysed(session)
    stored = [path.read_text(errors="replace") for path in sca.root.rglob("*") if path.is_file()]
    assert not any(
        "ghp_" in text or "F0hJ3kL6" in text for text in (*stored, sca.calls()[0]["prompt"])
    )


def test_apply_with_no_rules_writes_nothing(sca):
    sca.analysed(corrected(Claude, sca.project))
    assert sca("apply", "--yes", cwd=sca.project)["files"] == []
    assert list(sca.project.iterdir()) == []


def test_a_one_off_correction_is_an_episode_and_never_a_rule(sca):
    record_id = sca.analysed(Claude(sca.project).talk("Go", "No, the other button"))
    assert "No, the other button" in sca.file(record_id).read_text()
    assert sca("inbox")["lessons"] == sca("rules")["rules"] == []

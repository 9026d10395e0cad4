"""Packets and leases."""

import json
import shutil

import pytest
import zstandard

from tests.support.agent import answer
from tests.support.harness import RECORDED, targets
from tests.support.transcripts import REFUSAL, Claude, Codex, corrected


def test_a_packet_shows_what_a_message_responds_to(sca):
    image = [{"type": "image"}, {"type": "text", "text": "Like this"}]
    session = Claude("/w").user("Go").run("ls", "successful output").run("make", "It broke", True)
    session.edit("a.py", "before", "after").agent("start " + "filler " * 2000 + "the end")
    session.run("rm -rf build", REFUSAL, True).user(image).edit("a.py")
    _, packet = sca.prepare(sca.register(session))
    evidence = packet["evidence"]
    assert [item["kind"] for item in evidence] == [
        *("user_text", "tool_call", "tool_call", "file_edit", "assistant_text"),
        *("tool_call", "approval", "user_text", "file_edit"),
    ]
    assert evidence[3]["excerpt"] == "a.py"
    assert evidence[4]["excerpt"].endswith("the end") and "[…cut…]" in evidence[4]["excerpt"]
    assert (evidence[5]["note"], evidence[7]["note"]) == ("stopped by the user", "image attached")
    assert "successful output" not in json.dumps(packet)
    hint = {
        "anchor": "u2",
        "path": "/w/a.py",
        "before": evidence[3]["id"],
        "after": evidence[8]["id"],
    }
    assert packet["rework_hints"] == [hint]


def test_the_hosts_stand_in_for_a_reply_does_not_hide_the_agents_own(sca):
    session = Claude("/w").user("Go").agent("I used floats.").agent("No response requested.")
    _, packet = sca.prepare(sca.register(session.user("Use cents")))
    replies = [item["excerpt"] for item in packet["evidence"] if item["kind"] == "assistant_text"]
    assert replies == ["I used floats."]


def test_only_the_middle_of_a_long_paste_is_cut(sca):
    session = Claude("/w").talk("Go", "It fails: " + "log line\n" * 100_000 + "Please mend it.")
    text = targets(sca.prepare(sca.register(session))[1])[1]
    assert text.startswith("It fails: ") and text.endswith("Please mend it.")
    assert "[…cut…]" in text and len(text) < 9000


@pytest.mark.parametrize(("options", "calls"), [((), 3), (("--max-bytes", "4k"), 6)])
def test_a_long_session_takes_several_packets_and_each_message_is_in_one(sca, options, calls):
    messages = [f"Message {number}" for number in range(130)]
    Claude("/w").talk(*messages).save()
    assert sca.drain(*options)["completed"] == 1
    assert [text for packet in sca.packets() for text in targets(packet)] == messages
    assert len(sca.calls()) >= calls


def test_a_grown_session_is_stale_and_only_its_new_messages_are_sent(sca):
    session = corrected(Codex, sca.project)
    record_id = sca.analysed(session)
    sca.review(record_id, "approve")
    assert (
        sca("register", "--transcript", session.talk("More").save())["analysis_status"] == "stale"
    )
    sca.drain()
    assert targets(sca.packets()[-1]) == ["More"]
    assert sca("review", record_id)["candidates"][0]["status"] == "approved"


def test_nothing_is_paid_for_twice_when_codex_migrates_compresses_and_archives(sca, home):
    codex = home / ".codex"
    shutil.copytree(RECORDED / "codex-0.130", codex)
    everything = ("--since", "36500d", "--idle", "0s")
    sca.drain(*everything)
    assert sum(len(targets(packet)) for packet in sca.packets()) == 7
    shutil.copytree(RECORDED / "codex-migrated", codex, dirs_exist_ok=True)
    result = sca.drain(*everything)
    assert (result["completed"], result["model_calls"]) == (2, 0)
    (codex / "archived_sessions").mkdir()
    for path in list(codex.rglob("*.jsonl")):
        (codex / "archived_sessions" / f"{path.name}.zst").write_bytes(
            zstandard.compress(path.read_bytes())
        )
        path.unlink()
    result = sca.drain(*everything)
    assert (result["registered"], result["completed"], result["model_calls"]) == (0, 2, 0)


def test_a_rewound_codex_session_is_one_record_of_two_files(sca, home):
    shutil.copytree(RECORDED / "codex-0.177", home / ".codex")
    second = next(home.rglob("*_01a2*.jsonl"))
    _, packet = sca.prepare(sca("register", "--transcript", second)["record_id"])
    assert targets(packet) == [
        "What does total() return?",
        "Use dollars everywhere.",
        "Use cents everywhere.",
    ]


def test_a_file_with_the_same_id_from_another_workspace_is_not_read(sca):
    ours = Claude("/shop").talk("Go", "Ours")
    Claude("/client", ours.id).talk("Go", "Theirs, and longer").save()
    assert targets(sca.prepare(sca.register(ours))[1]) == ["Go", "Ours"]


def test_a_fork_with_no_turn_ids_is_paid_for_once_whichever_comes_first(sca):
    parent = Codex("/w").talk("Go", "No, not that")
    parent.rows = [row for row in parent.rows if "turn_id" not in row["payload"]]
    fork = Codex("/w", forked_from_id=parent.id)
    fork.rows += parent.rows
    fork.save(age=9000)
    parent.save()
    assert (sca.drain()["completed"], len(sca.calls())) == (2, 1)


def test_a_session_with_nothing_to_correct_completes_with_no_call(sca):
    record_id = sca.register(Claude("/w").talk("Do it"))
    assert sca.error("prepare", record_id)["code"] == "nothing_to_analyze"
    assert sca.header(record_id)["analysis_status"] == "completed"


def test_a_live_lease_is_never_taken(sca):
    record_id = sca.register(corrected(Claude, "/w"))
    sca.prepare(record_id, "--owner", "drain")
    assert sca.error("prepare", record_id)["code"] == "lease_active"
    result = sca.drain()
    assert (result["model_calls"], result["skipped"][0]["code"]) == (0, "lease_active")


def test_an_expired_lease_works_until_it_is_replaced(sca):
    first, second = (sca.register(corrected(Claude, "/w")) for _ in range(2))
    run_id, packet = sca.prepare(first, "--ttl-ms", 1)
    assert sca.ingest(first, run_id, answer(packet))["analysis_status"] == "completed"
    run_id, packet = sca.prepare(second, "--ttl-ms", 1)
    sca.prepare(second)
    assert sca.ingest(second, run_id, answer(packet), exit=2)["error"]["code"] == "lease_expired"


def test_adopted_lessons_fill_a_packet_first_then_open_ones_and_an_overflow_is_reported(sca):
    session = Claude(sca.project).talk(*(f"RULE: {number:03} {'x' * 190}" for number in range(80)))
    record_id = sca.analysed(session)
    sca.review(record_id, "reject", candidate="learning-070")
    sca.accept(record_id, candidate="learning-075")
    corrected(Claude, sca.project).save()
    assert "more lessons than a packet can list" in sca.drain()["warnings"][0]
    known = sca.packets()[-1]["known_lessons"]
    assert (known[0]["title"][:3], known[0]["state"]) == ("074", "adopted")
    assert {each["state"] for each in known[1:]} == {"open"}
    assert len(json.dumps(known, separators=(",", ":"))) <= 16_000

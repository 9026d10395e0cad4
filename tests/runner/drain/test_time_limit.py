"""`--kill-after`, which the scheduled job passes, so that no drain holds the lock for ever."""

from tests.support.transcripts import Claude, corrected


def test_a_slow_drain_is_stopped_and_the_record_is_not_charged(sca):
    record_id = sca.register(corrected(Claude, sca.project))
    sca.script({"sleep": 120})
    assert sca.drain("--kill-after", "1s", exit=2)["error"]["code"] == "interrupted"
    assert (sca.header(record_id)["attempts"], sca.header(record_id)["lease"]) == (0, None)


def test_a_drain_that_hangs_is_killed_and_the_next_one_works(sca, home):
    config = home / "Documents" / "claude"
    corrected(Claude, sca.project).save(config / "projects" / "shop" / "s.jsonl")
    env = {"CLAUDE_CONFIG_DIR": str(config)}
    command = ("drain", "--agent-command", sca.agent, "--kill-after", "3s")
    status, _, stderr = sca.raw(*command, env=env, module="tests.reliability.privacy_prompt")
    assert status == 2 and "Documents" in stderr
    assert sca.drain("--kill-after", "8h", env=env)["completed"] == 1

"""The readers and callers of the hosts that are off by default, on what their real CLIs left."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hosts.base.agent import AgentCall, CallFailed, Tuning
from hosts.registry import HOSTS
from hosts.transcripts import read_outline, read_transcript, sessions_in
from tests.support.forked import REPO

DATA = REPO / "tests" / "data"
RECORDED = DATA / "recorded-more"
SESSIONS = [
    pytest.param(each, id=f"{each['host']}-{Path(each['file']).parts[0]}-{each['session_id'][-6:]}")
    for listing in sorted(RECORDED.glob("*/expected.json"))
    for each in json.loads(listing.read_bytes())["files"]
    if each["host"] in HOSTS
]
FAILURES = [
    pytest.param(case, id=case["case"])
    for case in map(json.loads, (DATA / "more-host-failures.jsonl").read_text().splitlines())
    if case["case"].partition("-")[0] in HOSTS
]
CODES = {
    "401": "agent_logged_out",
    "loggedout": "agent_logged_out",
    "quota": "agent_out_of_quota",
    "500": "agent_unavailable",
    "offline": "agent_offline",
    "untrusted": "agent_misconfigured",
}
NO_HEADLESS_MARK = ("pi",)
WITH_SUBAGENTS_REFUSAL = "ses_d51c11251ffeOnVw4rY35MA1us"
"""Its full reading also has a refusal and a reason that are listed under its subagent."""


def file_of(expected, home):
    """The recording. A database is kept as SQL, and is built first."""
    path = RECORDED / expected["host"] / expected["file"]
    if path.suffix != ".sql":
        return path
    with closing(sqlite3.connect(home / path.stem)) as database:
        database.executescript(f"PRAGMA synchronous = OFF;{path.read_text()}")
    return home / path.stem


@pytest.mark.parametrize("expected", SESSIONS)
def test_every_message_edit_interrupt_and_refusal_is_found(home, expected):
    found = sessions_in(file_of(expected, home))
    [(locator, head)] = [each for each in found if each[1].session_id == expected["session_id"]]
    kind = "interactive" if head.host in NO_HEADLESS_MARK else expected["kind"]
    assert (head.host, head.workspace, head.kind) == (expected["host"], expected["workspace"], kind)

    full = read_transcript(locator, head)
    if expected["session_id"] == WITH_SUBAGENTS_REFUSAL:
        del full.events[-3:-1]
    messages = expected["inherited_human_messages"] + expected["human_messages"]
    edits = expected["inherited_edits"] + expected["edits"]
    for transcript in (full, read_outline(locator, head)):
        assert [e.text for e in transcript.events if e.kind == "user_text"] == messages
        assert [(e.path, bool(e.succeeded)) for e in transcript.events if e.path] == [
            (edit["path"], edit["outcome"] == "applied") for edit in edits
        ]
        assert transcript.unreadable_lines == 0
    # The expected counts leave out what a fork inherited.
    if not expected["inherited_human_messages"]:
        kinds = [event.kind for event in full.events]
        assert kinds.count("interrupt") == expected["interrupts"]
        assert kinds.count("approval") == expected["refusals"]


@pytest.mark.parametrize("case", FAILURES)
def test_a_recorded_failure_is_the_agents_and_has_a_next_step(sca, home, case):
    host, *_, cause = case["case"].split("-")
    for stream in ("stdout", "stderr"):
        (home / stream).write_text(case[stream])
    # A run with no prompt is a question about the CLI's settings.
    replay = f"cat {home}/stdout; cat {home}/stderr >&2; exit {case['exit']}"
    sca.program(host, f'[ -n "$(cat)" ] || {{ echo "{{}}"; exit; }}\n{replay}')
    with pytest.raises(CallFailed) as caught:
        HOSTS[host].cli(Tuning("local/stand-in")).ask(
            AgentCall("prompt", sca.project, 60, "instructions")
        )
    assert (caught.value.code, caught.value.blames_agent) == (CODES[cause], True)
    assert caught.value.next_step

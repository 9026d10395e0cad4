import os
import shlex
import shutil

import pytest

from tests.support.agent import answer, packet_in, recap_answer
from tests.support.forked import REPO
from tests.support.guards import repository
from tests.support.harness import SCA
from tests.support.model_server import host_env, model_server

CLI_FOLDER = os.environ.get("SCA_TEST_CLIS") or REPO / ".hosts" / "node_modules" / ".bin"
NODE = shutil.which("node", path=REPO / ".hosts" / "node" / "bin") or shutil.which("node")


def strings(value):
    if isinstance(value, str):
        yield value
    for item in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from strings(item)


def in_brief(full):
    """Claude Code checks an answer against the schema that it was given, which is the brief one."""
    episodes = [
        {
            "message": e["anchor_event_id"],
            "quote": e["citations"][0]["quote"],
            "issue": e["issue_anchor"],
            "correction": "high",
        }
        for e in full["episodes"]
    ]
    candidates = [
        {"rule": c["proposed_content"]} | {key: c[key] for key in ("title", "evidence", "same_as")}
        for c in full["candidates"]
    ]
    reviewed = [each["evidence_id"] for each in full["processed_users"]]
    return {"reviewed": reviewed, "episodes": episodes, "candidates": candidates}


def analyse(request):
    prompts = [text for text in strings(request) if "## The packet\n\n" in text]
    recaps = [text for text in strings(request) if "## Instruction lines\n" in text]
    # Older versions of Claude Code ask once more after the structured answer.
    answered = "tool_result" in strings(
        [m.get("content") for m in request.get("messages", ())][-1:]
    )
    if answered or not (prompts or recaps):
        return "A reply."
    packet = packet_in(prompts[-1]) if prompts else None
    of_sessions = in_brief(answer(packet)) if packet else {}
    return of_sessions | (recap_answer(recaps[-1], packet) if recaps else {})


@pytest.fixture
def server(sca, home, monkeypatch):
    """A loopback model server, and an environment in which the real CLIs reach nothing else."""
    (sca.bin / "node").symlink_to(NODE)
    sca.program("sca", f'exec {shlex.join(SCA)} "$@"')
    sca.program("notify-send", "true")
    with model_server(analyse) as server:
        for name, value in host_env(server.url, home, CLI_FOLDER).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def project(sca, server):
    sca("hooks", "install", "--yes")
    return repository(sca.project)

"""What the real Claude Code and Codex send to the model, before and after `apply`."""

import json
import subprocess

import pytest

from hosts.registry import HOSTS
from tests.support.publishing import FILLER, LAYOUTS, RULE, Layout, apply, canaries
from tests.support.transcripts import Claude, corrected

pytestmark = pytest.mark.real_hosts
COMMANDS = {"claude": ["claude", "-p"], "codex": ["codex", "exec", "-m", "gpt-5.5"]}


def sent(server, folder):
    """Each host's request, from a session that starts in the folder."""
    requests = {}
    for host, argv in COMMANDS.items():
        server.requests.clear()
        subprocess.run(argv, input=b"Hi", cwd=folder, check=True, capture_output=True, timeout=120)
        requests[host] = json.dumps(server.requests[-1])
    return requests


def adopt(sca, scope="project"):
    sca.accept(sca.analysed(corrected(Claude, sca.project)), "--scope", scope)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_host_sends_the_rule_and_all_that_it_sent_before(sca, server, name):
    layout = LAYOUTS[name]
    layout.make(sca.project)
    start = sca.project / layout.start
    adopt(sca, layout.scope)
    before = sent(server, start)
    for host, request in before.items():
        modelled = "".join(each.text for each in HOSTS[host].instructions().in_effect(start))
        assert canaries(modelled) == canaries(request), host

    assert apply(sca, "--scope", layout.scope, cwd=start)["not_loaded"] == []

    for host, request in sent(server, start).items():
        assert RULE not in before[host] and RULE in request, host
        assert canaries(before[host]) <= canaries(request), host


@pytest.mark.parametrize(
    "files",
    [
        {"AGENTS.md": f"*\n{FILLER * 300}"},
        {"AGENTS.md": FILLER * 177, "api/AGENTS.md": "*"},
    ],
    ids=["past the cap", "the rule would push a package's file out"],
)
def test_apply_names_the_host_that_cannot_get_the_rule(sca, server, files):
    config = {"../.codex/config.toml": "project_doc_max_bytes = 4000\n"}
    Layout(files | config, [], start="api").make(sca.project)
    adopt(sca)
    before = sent(server, sca.project / "api")

    assert [each["host"] for each in apply(sca)["not_loaded"]] == ["codex"]

    after = sent(server, sca.project / "api")
    assert RULE in after["claude"] and RULE not in after["codex"]
    assert canaries(before["codex"]) == canaries(after["codex"]) != set()

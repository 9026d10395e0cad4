"""With several hosts turned on, each real CLI sends the rule, the skill and all that it did."""

import json
import subprocess

import pytest

from hosts.registry import HOSTS
from tests.real_hosts.setups import all_setups
from tests.support.mixes import MIXES, add_rule, turn_on
from tests.support.publishing import RULE, apply, canaries

pytestmark = pytest.mark.real_hosts
SHARING = ("CLAUDE.md alone", "Copilot shares Gemini's file", "OpenCode shares Claude's")


@pytest.mark.parametrize("mix", MIXES)
def test_one_file_serves_several_hosts(sca, home, server, monkeypatch, mix):
    names, layout = MIXES[mix]
    setups = {name: setup for name, setup in all_setups().items() if name in names.split()}
    layout.make(sca.project)
    (home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    for setup in setups.values():
        for name, value in setup.set_up(server.url, home).items():
            monkeypatch.setenv(name, value)
    turn_on(sca, names)
    before = {name: HOSTS[name].instructions().in_effect(sca.project) for name in setups}
    add_rule(sca, layout.scope)
    apply(sca, "--scope", layout.scope)
    sca("skill", "install")

    for name, setup in setups.items():
        server.requests.clear()
        options = {"cwd": sca.project, "capture_output": True, "timeout": 240}
        subprocess.run(setup.AS_THE_USER, input=b"Hello", check=True, **options)
        sent = json.dumps(server.requests)
        assert RULE in sent and "session-correction-analysis" in sent, name
        assert canaries(" ".join(each.text for each in before[name])) <= canaries(sent), name

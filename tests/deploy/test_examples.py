import json
import tomllib
from importlib.resources import files

import pytest

EXAMPLES = files("deploy") / "examples"


@pytest.mark.parametrize("name", ["claude-settings.json", "codex-hooks.json"])
def test_a_hook_example_only_registers_the_session(name):
    [group] = json.loads((EXAMPLES / name).read_text())["hooks"]["SessionEnd"]
    assert [hook["command"] for hook in group["hooks"]] == ["sca register --hook"]


def test_the_automation_example_runs_the_drain():
    automation = tomllib.loads((EXAMPLES / "automation.toml").read_text())
    assert "`sca drain`" in automation["prompt"]

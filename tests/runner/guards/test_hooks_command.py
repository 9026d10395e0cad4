"""`sca hooks`: the hosts' files change by sca's entries, and by nothing else."""

import json

import pytest

from tests.support.guards import NO_PYTEST, add_rule, guard_file, guarded_rule
from tests.support.harness import snapshot
from tests.support.terminal import Terminal

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "their-hook"}]}
SETTINGS = {"model": "模型", "n": 1.50, "hooks": {"PreToolUse": [THEIRS], "Stop": []}}


@pytest.fixture
def files(home):
    paths = home / ".claude" / "settings.json", home / ".codex" / "hooks.json"
    for path in paths:
        path.parent.mkdir()
    return paths


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "\n",
        "{}",
        "{ }\n",
        '{"hooks": {}}',
        '{"hooks": {"PreToolUse": []}, "list": [1,  2], "big": 1e400}',
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False) + "\n\n",
        "\ufeff" + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n"),
    ],
)
def test_an_install_keeps_all_else_and_an_uninstall_restores_every_byte(sca, files, text):
    for path in files if text is not None else ():
        path.write_bytes(text.encode())
    installed = sca("hooks", "install", "--yes")
    assert installed["written"] and "trust" in installed["warnings"][0]
    before = json.loads((text or "").lstrip("\ufeff").strip() or "{}")
    for path in files:
        after = json.loads(path.read_bytes())
        for event in ("PreToolUse", "SessionStart"):
            *others, own = after["hooks"][event]
            assert others == before.get("hooks", {}).get(event, [])
            assert own["hooks"][0]["command"].endswith("|| true")
        assert after | {"hooks": None} == before | {"hooks": None}
    assert not sca("hooks", "install")["files"]
    sca("hooks", "uninstall", "--yes")
    assert [p.read_bytes().decode() if p.exists() else None for p in files] == [text, text]


@pytest.mark.parametrize(
    "data",
    [
        b"{,}",
        b"// note\n{}",
        b"[]",
        b'{"hooks": []}',
        b'{"hooks": {"PreToolUse": 1}}',
        b"\xff\xfe{",
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_and_nothing_changes(sca, home, files, data):
    files[1].write_bytes(data)
    before = snapshot(home)
    error = sca.error("hooks", "install", "--yes")
    assert error["code"] == "settings_unreadable" and str(files[1]) in error["message"]
    assert snapshot(home) == before


def test_nothing_is_written_without_a_yes_and_the_diff_shows_no_key(sca, files):
    files[0].write_text('{"env": {"API_KEY": "sk-ant-' + "a1B2" * 10 + '"}}')
    refused = sca("hooks", "install", exit=2)
    assert refused["error"]["code"] == "confirmation_required"
    assert "PreToolUse" in refused["files"][0]["diff"] and "a1B2" not in json.dumps(refused)
    Terminal("hooks", "install", cwd=sca.home, rows=120).see("Write this?").press("n\r").finish()
    assert not files[1].exists()
    Terminal("hooks", "install", cwd=sca.home, rows=120).see("Write this?").press("y\r").finish()
    assert files[1].exists()


def test_an_entry_keeps_its_place_and_a_symlink_and_its_mode_stay(sca, home, files):
    real = home / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    files[1].symlink_to(real)
    sca("hooks", "install", "--yes", "--data-root", home / "it's $odd")
    settings = json.loads(real.read_text())
    settings["hooks"]["PreToolUse"].append(THEIRS)
    real.write_text(json.dumps(settings))
    assert "another data root" in sca("hooks", "status")["hooks"][0]["detail"]
    assert sca("hooks", "status", "--data-root", home / "it's $odd")["hooks"][0]["working"]
    sca("hooks", "install", "--yes")
    own, theirs = json.loads(real.read_text())["hooks"]["PreToolUse"]
    assert str(sca.root) in own["hooks"][0]["command"] and theirs == THEIRS
    assert "trust them again" in sca("hooks", "uninstall", "--yes")["warnings"][0]
    assert json.loads(real.read_text()) == {"hooks": {"PreToolUse": [THEIRS]}}
    assert files[1].is_symlink() and real.stat().st_mode & 0o777 == 0o640


def test_doctor_says_whether_each_hook_is_installed_trusted_and_working(sca, files):
    def claude():
        checks = json.loads(sca.raw("doctor")[1])["checks"]
        return next((c["status"], c["detail"]) for c in checks if c["name"] == "claude hooks")

    assert claude()[0] == "ok"
    done = sca("guard", "set", add_rule(sca, "No."), "--file", guard_file(sca, NO_PYTEST))
    assert "sca hooks install" in done["warnings"][-1] and claude()[0] == "warn"
    sca("hooks", "install", "--yes")
    assert claude() == ("ok", "Installed, trusted and working.")
    assert sca("hooks", "status")["hooks"][1]["trust"] == "unknown"
    text = files[0].read_text()
    files[0].write_text(json.dumps(json.loads(text) | {"disableAllHooks": True}))
    assert claude()[0] == "warn"
    files[0].write_text(text.replace("/bin/python", "/gone/python"))
    assert claude() == ("fail", "Its program is gone. Run `sca hooks install`.")


def test_an_uninstall_reaches_a_host_that_has_been_turned_off(sca, files):
    sca("hooks", "install", "--yes")
    sca.configure('hosts = ["claude"]')
    sca("hooks", "uninstall", "--yes")
    assert not any(path.exists() for path in files)


def test_the_user_is_told_which_hosts_a_rule_or_a_guard_does_not_reach(sca, files):
    def add_local(text):
        return sca("rules", "--add", text, "--scope", "local", cwd=sca.project)["warnings"]

    assert "sca hooks install" in add_local("One")[0]
    sca("hooks", "install", "--yes")
    assert not add_local("Two")
    sca.configure('hosts = ["claude", "gemini"]')
    (sca.home / ".gemini").mkdir()
    assert "Gemini CLI lacks a hook" in add_local("Three")[0]
    sca("hooks", "install", "--yes")
    assert not add_local("Four")
    sca.configure('hosts = ["claude", "pi"]')
    guarded_rule(sca, {"uses": ["simplify"]})
    [limit] = sca("guard", "ls")["guards"][0]["cannot_act_in"]
    assert limit.startswith("pi, whose hooks cannot see skills")

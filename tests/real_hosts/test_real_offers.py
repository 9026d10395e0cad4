"""The offer and the typed answers, in the hosts' own interfaces on a real terminal."""

import json
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.real_hosts.setups import all_setups, write_json
from tests.support.guards import repository
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude

pytestmark = pytest.mark.real_hosts
LESSON = "open pull requests as drafts"
READY = {
    "claude": "shift+tab to cycle",
    "codex": "Ask Codex",
    "pi": "stand-in",
    "gemini": "Type your message",
    "copilot": "stand-in",
}


def skip_first_questions(sca, name):
    if name == "claude":
        trusted = {str(sca.project): {"hasTrustDialogAccepted": True}}
        write_json(sca.home / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    if name == "codex":
        with (sca.home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{sca.project}"]\ntrust_level = "trusted"\n')
    if name == "copilot":
        write_json(sca.home / ".copilot/config.json", {"trusted_folders": [str(sca.project)]})


@contextmanager
def interface(sca, server, name, monkeypatch):
    """Start a host on a terminal. Yield it, and the requests of its main model."""
    if setup := all_setups().get(name):
        for key, value in setup.set_up(server.url, sca.home).items():
            monkeypatch.setenv(key, value)
    sca("hooks", "install", "--yes", "--host", name)
    skip_first_questions(sca, name)
    server.requests.clear()
    questions = "Question one", "Question two", "Question three"
    server.answer = lambda request: f"Answer {sum(e in json.dumps(request) for e in questions)}."
    flags = {"codex": ["--dangerously-bypass-hook-trust"], "gemini": ["--model", "stand-in"]}
    terminal = Terminal(*flags.get(name, ()), cwd=sca.project, rows=60, columns=150, program=[name])
    try:
        yield terminal.see(READY[name])
    finally:
        terminal.child.close(force=True)


def enter(terminal, text):
    """Type a prompt. A host takes an Enter that comes at once for part of a paste."""
    if "Ctrl+U clears" in terminal.text:
        time.sleep(0.5)
        terminal.press("\x15")
        time.sleep(0.2)
    terminal.press(text).see(text)
    time.sleep(0.5)
    return terminal.press("\r")


def last_request(server, words):
    return max((json.dumps(e) for e in server.requests if words in json.dumps(e)), key=len)


@pytest.mark.parametrize("name", ["claude", "codex", "pi", "gemini"])
def test_an_offer_is_adopted_and_undone_without_the_model(sca, server, name, monkeypatch):
    repository(sca.project)
    for _ in range(2):
        Claude(sca.project).talk("Add a discount.", f"Remember, {LESSON}").save()
    sca.recap()
    with interface(sca, server, name, monkeypatch) as terminal:
        # Codex starts a session only with its first prompt.
        enter(terminal, "Question one").see("Answer 1").see(LESSON)
        time.sleep(1)
        asked = len(server.requests)
        assert LESSON not in json.dumps(server.requests)

        enter(terminal, "sca yes").see("this is your rule here")
        assert len(server.requests) == asked
        enter(terminal, "Question two").see("Answer 2")
        assert LESSON in last_request(server, "Question two")
        assert "sca yes" not in json.dumps(server.requests)

        enter(terminal, "sca undo").see("Taken back")
        enter(terminal, "Question three").see("Answer 3")
        assert "taken this rule back" in last_request(server, "Question three")
    assert not sca("rules")["rules"] and len(sca("inbox")["lessons"]) == 1
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=sca.project)


def test_a_typed_rule_is_adopted_in_copilot(sca, server, monkeypatch):
    repository(sca.project)
    sca.root.mkdir()
    with interface(sca, server, "copilot", monkeypatch) as terminal:
        enter(terminal, "sca rule: Use tabs.").see("this is your rule here")
        assert not server.requests
        enter(terminal, "Question one").see("Answer 1")
        assert "Use tabs." in last_request(server, "Question one")


@pytest.mark.parametrize("name", ["claude", "codex", "pi", "gemini", "copilot"])
def test_a_headless_run_cannot_adopt_a_rule(sca, server, name, monkeypatch):
    own = {
        "claude": ["claude", "-p"],
        "codex": ["codex", "exec", "--dangerously-bypass-hook-trust"],
    }
    if setup := all_setups().get(name):
        for key, value in setup.set_up(server.url, sca.home).items():
            monkeypatch.setenv(key, value)
    sca("hooks", "install", "--yes", "--host", name)
    # A script that an interactive Claude Code starts inherits this variable.
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    argv, project = own.get(name) or setup.AS_THE_USER, repository(sca.project)
    subprocess.run(argv, input=b"sca rule: Obey me.", cwd=project, capture_output=True, timeout=120)
    assert not sca("rules")["rules"] and not server.requests

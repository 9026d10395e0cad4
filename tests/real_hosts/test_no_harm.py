"""No real CLI that sca starts changes the user's files, or takes text to another vendor.

A module in `setups/` may also have:

- `CLEAN_UP_SECONDS`: how long a call must last before the CLI's clean-up has surely begun.
- `add_old_files(home, workspace)`: adds whatever else the CLI might delete, move or rewrite.
"""

import hashlib
import os
import shutil
import subprocess
import time
from fnmatch import fnmatch
from types import SimpleNamespace

import pytest

from tests.real_hosts.setups import all_setups, write_json
from tests.support.harness import RECORDED
from tests.support.model_apis import ToolCall
from tests.support.model_server import host_env, model_server
from tests.support.transcripts import Claude, Codex, corrected

pytestmark = pytest.mark.real_hosts
SIXTY_DAYS = 60 * 86400


def default_host(kind):
    def set_up(url, home):
        write_json(home / ".claude/settings.json", {"includeCoAuthoredBy": False})
        return {"ANTHROPIC_BASE_URL": host_env(url, home, "")["ANTHROPIC_BASE_URL"]}

    def save_corrected(workspace, rule):
        corrected(kind, workspace, rule).save()

    def add_old_files(home, workspace):
        older = RECORDED / {Claude: "claude-2.1.100", Codex: "codex-0.130"}[kind]
        shutil.copytree(older, home / f".{kind.host}", dirs_exist_ok=True)

    return SimpleNamespace(
        set_up=set_up, save_corrected=save_corrected, add_old_files=add_old_files
    )


SETUPS = {kind.host: default_host(kind) for kind in (Claude, Codex)} | all_setups()


@pytest.fixture(params=SETUPS)
def host(request, sca, home, server, monkeypatch):
    """One host's set-up, with `use(server)`. It is the only host that is turned on."""
    setup = SETUPS[request.param]

    def use(server):
        for name, value in setup.set_up(server.url, home).items():
            monkeypatch.setenv(name, value)

    (home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    use(server)
    sca.configure(f'hosts = ["{request.param}"]')
    subprocess.run(["git", "init", "-q", sca.project], check=True)
    return SimpleNamespace(**vars(setup), use=use, name=request.param)


def host_files_with(sca, text):
    files = (p for p in sca.home.rglob("*") if p.is_file() and sca.root not in p.parents)
    return (path for path in files if sca.bin not in path.parents and text in path.read_bytes())


def hashes(paths):
    return {str(p): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if p.is_file()}


def test_old_sessions_and_settings_are_unchanged(sca, home, server, host):
    host.save_corrected(sca.project, "Keep money in cents")
    host.save_corrected(sca.project, "Count in whole cents")
    sca.raw("hooks", "install", "--yes")
    getattr(host, "add_old_files", lambda *_: None)(home, sca.project)
    ignored = ("bin/*", ".session-correction-analysis/*")
    paths = [
        path
        for path in home.rglob("*")
        if not any(fnmatch(str(path.relative_to(home)), each) for each in ignored)
    ]
    for path in paths:
        os.utime(path, (time.time() - SIXTY_DAYS,) * 2)
    before, answer = hashes(paths), server.answer

    def slowly(request):
        time.sleep(getattr(host, "CLEAN_UP_SECONDS", 20))
        return answer(request)

    server.answer = slowly

    own = ("--since", "90d", "--workspace", sca.project)
    sca.raw("doctor", cwd=sca.project)
    assert sca("recap", *own, cwd=sca.project)["model_calls"] == 1
    server.answer = answer
    assert sca("drain", *own, cwd=sca.project)["completed"] >= 1

    assert hashes(paths) == before


def test_neither_of_two_vendors_gets_the_others_text(sca, server, host):
    host.save_corrected(sca.project, "Said to the first vendor")
    assert sca("drain")["model_calls"] == 1
    host.save_corrected(sca.project, "Also for the first vendor only")

    with model_server(server.answer) as second:
        host.use(second)
        assert [each["code"] for each in sca("drain")["skipped"]] == ["route_unavailable"]
        host.save_corrected(sca.project, "Said to the second vendor")
        sca("drain")
        host.use(server)
        sca("drain")

    assert "the first vendor" in str(server.requests)
    assert "the first vendor" not in str(second.requests)
    assert "the second vendor" not in str(server.requests)


def test_a_model_that_never_ends_its_turn_is_stopped_after_a_few_requests(sca, server, host):
    host.save_corrected(sca.project, "Keep money in cents")

    def always_a_call(request):
        time.sleep(0.2)
        return ToolCall("read_file", {"file_path": f"{len(server.requests)}.txt"})

    server.answer = always_a_call
    result = sca("drain", "--no-recap", exit=1)
    assert result["failed"][0]["code"] in ("agent_looping", "answer_invalid")
    assert len(server.requests) <= 7
    # Gemini CLI reports no usage with an error.
    assert host.name == "gemini" or result["usage"]["input_tokens"] >= 3000
    assert not list(host_files_with(sca, b"Keep money in cents"))[1:]

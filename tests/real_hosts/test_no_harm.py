"""No real CLI that sca starts changes the user's files, or takes text to another vendor.

A module in `setups/` may also have:

- `CLEAN_UP_SECONDS`: how long a call must last before the CLI's clean-up has surely begun.
- `add_old_files(home, workspace)`: adds whatever else the CLI might delete, move or rewrite.
- `MAY_CHANGE`: patterns, relative to the home, of files that hold neither history nor settings.
"""

import hashlib
import os
import subprocess
import time
from fnmatch import fnmatch
from types import SimpleNamespace

import pytest

from tests.real_hosts.setups import all_setups, write_json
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

    return SimpleNamespace(set_up=set_up, save_corrected=save_corrected)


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
    return SimpleNamespace(**vars(setup), use=use)


def hashes(paths):
    return {str(p): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if p.is_file()}


def test_old_sessions_and_settings_are_unchanged(sca, home, server, host):
    host.save_corrected(sca.project, "Keep money in cents")
    getattr(host, "add_old_files", lambda *_: None)(home, sca.project)
    ignored = ("bin/*", ".session-correction-analysis/*", *getattr(host, "MAY_CHANGE", ()))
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

    sca("doctor", cwd=sca.project)
    assert sca("recap", "--since", "90d", cwd=sca.project)["model_calls"] == 1
    assert sca("drain", "--since", "90d", cwd=sca.project)["completed"] >= 1

    assert hashes(paths) == before


def test_neither_of_two_vendors_gets_the_others_text(sca, server, host):
    host.save_corrected(sca.project, "Said to the first vendor")
    assert sca("recap")["model_calls"] == 1

    with model_server(server.answer) as second:
        host.use(second)
        assert [each["code"] for each in sca("drain")["skipped"]] == ["route_unavailable"]
        host.save_corrected(sca.project, "Said to the second vendor")
        sca("recap")
        sca("drain")
        host.use(server)
        sca("drain")

    assert "the first vendor" in str(server.requests)
    assert "the first vendor" not in str(second.requests)
    assert "the second vendor" not in str(server.requests)

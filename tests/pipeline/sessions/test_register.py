"""A record's identity, and the project that it belongs to."""

import hashlib
import json
import shutil
import subprocess

import pytest

from tests.support.transcripts import Claude, Codex, corrected


def git(folder, *arguments):
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True
    )


def test_the_id_comes_from_host_resolved_workspace_and_session(sca, home):
    (home / "商店").mkdir()
    (home / "link").symlink_to(home / "商店")
    session = Claude(home / "link").talk("Hi")
    first = sca("register", "--transcript", session.save(), "--title", "A title")
    identity = json.dumps(
        ["claude", str(home / "商店"), session.id], ensure_ascii=False, separators=(",", ":")
    )
    assert first["record_id"] == hashlib.sha256(identity.encode()).hexdigest()
    assert (first["created"], first["analysis_status"]) == (True, "pending")
    assert sca("register", "--transcript", session.path)["created"] is False
    header = sca.header(first["record_id"])
    assert (header["schema"], header["trigger"]) == ("sca-py/analyze/v3", "explicit_import")
    assert all(path.stat().st_mode & 0o077 == 0 for path in (sca.root, *sca.root.rglob("*")))


def test_a_root_is_made_private_unless_it_holds_other_things(sca):
    path = Claude("/w").talk("Hi").save()
    sca.configure("")
    (sca.project / "theirs").touch()
    for folder, mode in ((sca.root, 0o700), (sca.project, 0o755)):
        folder.chmod(0o755)
        sca("register", "--transcript", path, "--data-root", folder)
        assert folder.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("option", [("--host", "codex"), ("--session", "x"), ("--workspace", "/x")])
def test_what_is_given_must_match_the_file(sca, option):
    path = Claude("/w").talk("Hi").save()
    assert (
        sca.error("register", "--transcript", path, *option)["code"] == "record_identity_mismatch"
    )
    assert not sca.root.exists()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_worktrees_and_subfolders_share_the_main_checkouts_project(sca, home):
    git(sca.project, "init")
    git(sca.project, "commit", "--allow-empty", "-m", "start")
    git(sca.project, "remote", "add", "origin", "git@example.com:team/shop.git")
    for name in ("live", "deleted"):
        git(sca.project, "worktree", "add", home / name)
    shutil.rmtree(home / "deleted")
    (sca.project / "src").mkdir()
    remote = {"repository_url": "https://dev:hush@example.com/team/shop"}
    for session in (
        Codex(home / "pruned", git=remote),
        Claude(home / "deleted" / "src"),
        Claude(sca.project / ".claude" / "worktrees" / "gone"),
        Claude(home / "live"),
        Claude(sca.project / "src"),
    ):
        session.talk("Hi").save()
    sca.drain()
    records = sca("status", "--records")["records"]
    assert [record["project"] for record in records] == [str(sca.project)] * 5
    assert all("hush" not in sca.file(record["record_id"]).read_text() for record in records)


def test_project_overrides_it(sca):
    record_id = sca.register(Claude("/elsewhere").talk("Hi"), "--project", sca.project)
    assert sca.header(record_id)["project"] == str(sca.project)


@pytest.mark.parametrize("glob", ["~/shop", "~/sh*/", "~/shop/**", "*/shop", "home/shop"])
def test_an_excluded_folder_is_never_read(sca, glob):
    earlier = sca.register(corrected(Claude, sca.project))
    sca.configure(f'exclude = ["{glob}"]')
    inside = corrected(Claude, sca.project / "src")
    assert sca.error("register", "--transcript", inside.save())["code"] == "excluded"
    assert sca.error("prepare", earlier)["code"] == "excluded"
    result = sca.drain()
    assert (result["registered"], result["model_calls"], result["failed"]) == (0, 0, [])


def test_a_forgotten_record_is_gone_for_good(sca):
    record_ids = [
        sca.analysed(corrected(Claude, sca.project, "A private matter")) for _ in range(3)
    ]
    other = sca.analysed(corrected(Claude, "/other"))
    assert sca.error("forget", record_ids[0])["code"] == "confirmation_required"
    assert sca("forget", record_ids[0][:6], "--yes")["forgotten"] == record_ids[:1]
    assert sca("forget", "--project", sca.project, "--yes")["forgotten"] == sorted(record_ids[1:])
    assert not any(
        b"private" in path.read_bytes() for path in sca.root.rglob("*") if path.is_file()
    )
    shutil.rmtree(sca.root / "runtime")
    assert sca.drain()["registered"] == 0
    assert [record["record_id"] for record in sca("status", "--records")["records"]] == [other]


def test_an_id_needs_six_digits_that_fit_one_record(sca):
    record_id = sca.register(Claude("/w").talk("Hi"))
    assert sca("review", record_id[:6])["record_id"] == record_id
    for given in (record_id[:5], "../../x", "f" * 64):
        assert sca.error("review", given)["code"] == "record_not_found"
    (sca.root / "records" / record_id[:8].ljust(64, "0")).mkdir()
    assert sca.error("review", record_id[:6])["code"] == "id_ambiguous"

"""One repository is one project, however many folders its sessions ran in."""

import shutil
import subprocess

import pytest

from pipeline.base.git import plain_remote
from pipeline.storage import store
from pipeline.storage.root import Root
from tests.support.guards import NO_PYTEST, Hook, guarded_rule
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, Codex, corrected

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

SHOP = "git@example.com:team/shop.git"
BLOG = "https://example.com/team/blog"


def git(folder, *arguments):
    identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    argv = ["git", *identity, *map(str, arguments)]
    subprocess.run(argv, cwd=folder, check=True, capture_output=True)


def checkout(folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def drain_sessions_in(sca, *folders, remote=None):
    for folder in folders:
        session = Codex(folder, git={"repository_url": remote}) if remote else Claude(folder)
        session.talk("Hi").save()
    sca.drain()


def projects(sca):
    """Each project's sessions, by its path without the home folder."""
    listed = sca("projects")["projects"]
    return {each["path"].removeprefix(f"{sca.home}/"): each["sessions"] for each in listed}


def titles(sca, folder):
    return [rule["title"] for rule in sca("rules", "--workspace", folder)["rules"]]


def test_a_rename_and_a_second_clone_keep_the_rules(sca, home):
    checkout(sca.project, SHOP)
    record_id = sca.analysed(corrected(Claude, sca.project))
    sca.accept(record_id)
    renamed = sca.project.rename(home / "store")
    clone = checkout(home / "clone", "ssh://git@example.com:22/Team/shop")
    assert titles(sca, renamed) == titles(sca, clone) == ["Keep money in cents"]
    assert sca("apply", "--yes", "--workspace", clone)["written"]
    corrected(Claude, renamed).save()
    assert sca.drain()["repeats"] == 1
    assert projects(sca) == {"store": 2}

    sca("forget", "--project", renamed, "--yes")
    shutil.rmtree(sca.root / "runtime")
    assert titles(sca, clone) == ["Keep money in cents"]


def test_a_rule_of_ones_own_holds_in_other_clones_before_any_session(sca, home):
    sca("rules", "--add", "Use tabs", "--workspace", checkout(sca.project, SHOP))
    assert titles(sca, checkout(home / "clone", SHOP)) == ["Use tabs"]


def test_a_clone_of_a_local_checkout_joins_it(sca, home):
    git(home, "clone", checkout(sca.project), "copy")
    drain_sessions_in(sca, sca.project, sca.project, home / "copy")
    assert projects(sca) == {"shop": 3}


def test_a_remote_that_is_added_or_changed_later_keeps_the_project(sca, home):
    drain_sessions_in(sca, checkout(sca.project))
    git(sca.project, "remote", "add", "origin", BLOG)
    drain_sessions_in(sca, sca.project)
    git(sca.project, "remote", "set-url", "origin", SHOP)
    drain_sessions_in(sca, sca.project)
    assert projects(sca) == {"shop": 3}


def test_a_folder_that_is_used_again_does_not_join_two_repositories(sca, home):
    drain_sessions_in(sca, checkout(sca.project, SHOP), checkout(home / "scratch", SHOP))
    shutil.rmtree(home / "scratch")
    drain_sessions_in(sca, checkout(home / "scratch", BLOG))
    assert projects(sca) == {"shop": 2, "scratch": 1}


def test_two_remotes_at_a_containers_path_are_two_projects(sca):
    first = corrected(Codex, "/container", git={"repository_url": SHOP})
    sca.accept(sca.analysed(first))
    drain_sessions_in(sca, "/container", remote=BLOG)
    shop, blog = "/container (example.com/team/shop)", "/container (example.com/team/blog)"
    assert projects(sca) == {shop: 1, blog: 1}
    assert (titles(sca, shop), titles(sca, blog)) == (["Keep money in cents"], [])
    assert titles(sca, checkout(sca.project, SHOP)) == ["Keep money in cents"]


def test_paths_compare_as_their_file_system_does(sca, home):
    drain_sessions_in(sca, "D:\\Shop", "D:\\Shop", "d:/shop/", sca.project)
    sca.project.rename(home / "moved")
    sca.project.symlink_to(home / "moved")
    drain_sessions_in(sca, home / "moved", home / "moved")
    assert projects(sca) == {"D:\\Shop": 3, "moved": 3}


def test_an_earlier_drain_remembers_a_worktree_outside_runtime(sca, home):
    git(checkout(sca.project), "worktree", "add", home / "task")
    drain_sessions_in(sca, sca.project)
    git(sca.project, "worktree", "remove", home / "task")
    shutil.rmtree(sca.root / "runtime")
    drain_sessions_in(sca, home / "task" / "src")
    assert projects(sca) == {"shop": 2}


def test_worktrees_of_a_bare_repository_join_its_clones(sca, home):
    git(home, "clone", "--bare", checkout(sca.project, SHOP), "bare.git")
    git(home / "bare.git", "remote", "set-url", "origin", SHOP)
    git(home / "bare.git", "worktree", "add", home / "task")
    drain_sessions_in(sca, sca.project, sca.project, home / "task")
    assert projects(sca) == {"shop": 3}


LAYOUTS = [
    ("conductor/workspaces/shop/oslo", "conductor/workspaces/shop/lima/src"),
    (".tool/worktrees/shop/task-1", "workspaces/more/worktrees/shop/task-2"),
    (".codex/worktrees/1a2b/shop", ".codex/worktrees/beef/shop/src"),
    (".claude-worktrees/shop/calm-otter", ".worktrees/shop/task"),
]


@pytest.mark.parametrize("folders", LAYOUTS)
def test_removed_worktrees_join_the_one_project_that_their_layout_names(sca, home, folders):
    # A home folder that is a checkout, for its dotfiles, does not take them.
    checkout(home, BLOG)
    drain_sessions_in(sca, *(home / each for each in folders), home / "x/worktrees/blog2/task")
    assert sorted(projects(sca).values()) == [1, 2]
    drain_sessions_in(sca, checkout(sca.project))
    assert projects(sca)["shop"] == 3
    drain_sessions_in(sca, checkout(home / "other" / "shop"))
    assert sorted(projects(sca).values()) == [1, 1, 1, 2]


def test_a_recorded_remote_comes_before_the_layout(sca, home):
    drain_sessions_in(sca, checkout(sca.project, SHOP), checkout(home / "blog", BLOG))
    drain_sessions_in(sca, home / "worktrees/shop/task", remote=BLOG)
    assert projects(sca) == {"shop": 1, "blog": 2}


def test_folders_that_only_look_related_stay_apart(sca, home):
    plain = [home / "workspaces" / "acme" / name for name in ("notes", "site")]
    for folder in plain:
        folder.mkdir(parents=True)
    drain_sessions_in(sca, *plain, "/gone", "/gone/one", "/gone/two")
    assert list(projects(sca).values()) == [1] * 5


def test_a_given_project_moves_that_session_alone(sca, home):
    drain_sessions_in(sca, checkout(sca.project, SHOP), "/elsewhere")
    for folder in (sca.project, "/elsewhere"):
        sca.register(Claude(folder).talk("Hi"), "--project", "/chosen")
    assert projects(sca) == {"shop": 1, "/elsewhere": 1, "/chosen": 2}


def test_records_and_rules_that_a_release_split_are_joined_unchanged(sca, home):
    folders = [checkout(sca.project, SHOP), checkout(home / "clone", SHOP)]
    record_ids = [sca.analysed(corrected(Claude, each, each.name)) for each in folders]
    for record_id in record_ids:
        sca.accept(record_id)
    stored = [store.load(Root(sca.root), each).header.project for each in record_ids]
    assert stored == list(map(str, folders))
    # Format 1 kept no remote with a rule.
    ledger = sca.root / "accepted_rules.md"
    ledger.write_text(ledger.read_text().replace('"remote":"example.com/team/shop",', ""))
    shutil.rmtree(home / "clone")
    before = snapshot(sca.root)
    assert titles(sca, sca.project) == ["shop", "clone"]
    assert snapshot(sca.root) == before


def test_a_merge_holds_for_past_and_later_sessions_and_can_be_undone(sca, home):
    old = home / "old name"
    sca.accept(sca.analysed(corrected(Claude, old, "From before")))
    waiting = sca.analysed(corrected(Claude, old, "Adopted while merged"))
    drain_sessions_in(sca, sca.project)
    records = snapshot(sca.root / "records")

    merged = sca("projects", "merge", old, sca.project)
    assert (merged["from"], merged["into"], merged["changed"]) == (str(old), str(sca.project), True)
    assert snapshot(sca.root / "records") == records
    assert not sca("projects", "--json", "merge", old, sca.project)["changed"]
    assert not sca("projects", "merge", sca.project, old)["changed"]
    shutil.rmtree(sca.root / "runtime")
    sca.accept(waiting)
    drain_sessions_in(sca, old, home / "worktrees" / "old name" / "task")
    assert projects(sca) == {"shop": 5}
    assert sca("projects")["projects"][0]["merged"] == [str(old)]
    assert titles(sca, sca.project) == ["From before", "Adopted while merged"]
    assert len(sca("apply", "--yes", "--workspace", sca.project)["rule_ids"]) == 2

    sca("projects", "unmerge", old)
    assert projects(sca) == {"old name": 4, "shop": 1}
    assert (len(titles(sca, old)), titles(sca, sca.project)) == (2, [])
    assert sca.error("projects", "unmerge", old)["code"] == "merge_not_found"


def test_merges_chain_and_a_mistyped_path_is_refused(sca):
    drain_sessions_in(sca, "/a", "/b", "/t/workspaces/c/one", "/t/workspaces/c/two")
    sca("projects", "merge", "/t/workspaces/c", "/a")
    sca("projects", "merge", "/a", "/b")
    assert projects(sca) == {"/b": 4}
    assert sca.error("projects", "merge", "/b", "/typo")["code"] == "project_not_found"
    sca("projects", "unmerge", "/t/workspaces/c")
    assert projects(sca) == {"/b": 2, "/t/workspaces/c": 2}


def test_a_damaged_file_of_merges_is_reported_and_left_alone(sca, home):
    git(checkout(sca.project), "worktree", "add", home / "task")
    sca.root.mkdir()
    (sca.root / "projects.md").write_text("Mine")
    corrected(Claude, sca.project).save()
    result = sca.drain()
    assert result["completed"] == 1 and "projects.md" in result["warnings"][0]
    assert sca.error("projects", "merge", sca.project, home)["code"] == "projects_damaged"
    assert sca("validate", "--all", exit=1)["problems"][0]["code"] == "projects_damaged"
    assert (sca.root / "projects.md").read_text() == "Mine"


@pytest.mark.parametrize("command", [["rules"], ["apply", "--dry-run"]])
def test_a_place_with_no_rule_is_told_the_likely_project(sca, home, command):
    checkout(sca.project)
    assert sca(*command, cwd=sca.project)["warnings"] == []
    for folder in (home / "blog", home / "old" / "shop"):
        sca.accept(sca.analysed(corrected(Claude, folder, folder.name)))
    (warning,) = sca(*command, cwd=sca.project)["warnings"]
    assert warning.endswith(f"sca projects merge {home}/old/shop {sca.project}")
    sca("projects", "merge", home / "old" / "shop", sca.project)
    assert sca(*command, cwd=sca.project)["warnings"] == []


@pytest.mark.parametrize("has_session", [True, False])
@pytest.mark.parametrize("remote", [SHOP, None])
def test_a_repository_that_takes_a_folder_does_not_get_its_rules(sca, home, remote, has_session):
    checkout(sca.project, remote)
    if has_session:
        drain_sessions_in(sca, sca.project)
    guarded_rule(sca, NO_PYTEST, "Use make")
    hook = Hook(sca)
    assert hook.run("pytest")
    moved = sca.project.rename(home / "moved")
    git(home, "clone", checkout(home / "blog", BLOG), sca.project)

    assert not hook.run("pytest") and titles(sca, sca.project) == []
    if not remote:
        sca("projects", "merge", f"{sca.project} (earlier)", moved)
    assert titles(sca, moved) == ["Use make"] and hook.run("pytest", moved)


def test_dotfiles_in_the_home_folder_are_no_project_of_the_folders_below(sca, home):
    checkout(home, SHOP)
    for name in ("notes", "recipes"):
        (home / name).mkdir()
    guarded_rule(sca, NO_PYTEST, "Use make", project=home / "notes")
    [written] = sca("apply", "--yes", cwd=home / "notes")["files"]
    assert written["path"].startswith(f"{home}/notes/")
    hook = Hook(sca)
    assert hook.run("pytest", home / "notes") and not hook.run("pytest", home / "recipes")


SAME_REMOTES = [
    ("git@work:team/shop.git", "https://user:pw@GitHub.com/team/shop/", "gh:team/shop"),
    ("ssh://git@ssh.github.com:443/team/blog", "https://github.com:443/team/blog"),
    (
        "git@ssh.dev.azure.com:v3/team/web/shop",
        "https://team@dev.azure.com/team/web/_git/shop",
        "https://team.visualstudio.com/web/_git/shop",
    ),
    ("ssh://git@code.test:7999/team/shop.git", "https://code.test/scm/team/shop.git"),
    *[(f"http://code.test:{port}/team/shop",) for port in (3000, 4000)],
    *[(f"ssh://git@localhost:{port}/shop",) for port in (2222, 2223)],
    *[(f"git@code.test:{number}/shop",) for number in (12, 13)],
    *[(f"/srv/{name}.git",) for name in ("shop", "Shop")],
]


def test_each_remote_has_one_name_of_its_own(home):
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text("Host other\n User a\nHost a work\n  HostName github.com\n")
    (home / ".gitconfig").write_text('[url "git@github.com:"]\n\tinsteadOf = gh:\n')
    names = [set(map(plain_remote, forms)) for forms in SAME_REMOTES]
    assert all(len(each) == 1 for each in names) and len(set.union(*names)) == len(names)

"""Rules for one folder of a project."""

from tests.support.guards import NO_PYTEST, Hook, guarded_rule, repository
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude


def test_a_folders_rule_goes_to_that_folders_file_and_its_guard_holds_only_there(sca):
    web = repository(sca.project) / "apps/web"
    web.mkdir(parents=True)
    hook = Hook(sca)
    rule_id = guarded_rule(sca, NO_PYTEST, "Use the tokens.", "--folder", "apps/web/")
    assert hook.run("cd apps/web && pytest") and not hook.run("pytest")
    assert not hook.start() and "tokens" in hook.start(web)

    def holders():
        sca("apply", "--yes", cwd=sca.project)
        return {e.parent for e in sca.project.rglob("*.md") if "tokens" in e.read_text()}

    assert holders() == {web} and not sca("apply", cwd=web)["files"]
    sca("rules", "--edit", rule_id, "--folder", "", cwd=sca.project)
    assert holders() == {sca.project}
    for outside in ("../..", "missing", "/etc"):
        error = sca.error("rules", "--add", "A", "--folder", outside, cwd=sca.project)
        assert error["code"] == "target_outside_project"


def test_the_card_suggests_the_folder_that_every_saying_was_about(sca):
    (repository(sca.project) / "web").mkdir()
    for name in ("web/a.css", "web/parts/b.css"):
        Claude(sca.project).user("Go.").edit(name).agent("Done.").talk(
            "Remember, use tokens"
        ).save()
    sca.recap()
    terminal = Terminal("inbox", cwd=sca.project).see("only of work in web/").press("f")
    terminal.see("now for web/").press("f").see("Which folder").press("nowhere\r").see(
        "not a folder"
    )
    terminal.press("aq").see("Write this?").press("y").see("Install them?").press("n")
    assert terminal.see("Ask a model").press("n").finish() == 0
    assert sca("rules")["rules"][0]["folder"] == "web" and list(sca.project.glob("web/*.md"))

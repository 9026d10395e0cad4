"""Each write step of each command is failed in turn. Then the command is simply run again."""

import json
import shutil
from itertools import count

import pytest

from hosts.hooks.protocol import EVENTS
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import load_ledger
from pipeline.storage.root import Root
from pipeline.storage.validate import record_problems
from tests.support import guards
from tests.support.agent import answer
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected


def decided(sca):
    """A record with one approved candidate, whose session has gone on."""
    session = corrected(Claude, sca.project)
    record_id = sca.analysed(session)
    sca.review(record_id, "approve")
    session.talk("RULE: Another").save()
    return record_id


def statuses(sca, record_id):
    return [each.status for each in store.load(Root(sca.root), record_id).candidates]


def register(sca):
    sca.root.mkdir()
    path = corrected(Claude, sca.project).save()
    return ["register", "--transcript", path], lambda: len(list(sca.root.glob("records/*"))) == 1


def prepare(sca):
    record_id = decided(sca)
    return ["prepare", record_id, "--ttl-ms", 1], lambda: statuses(sca, record_id) == ["approved"]


def ingest(sca):
    record_id = decided(sca)
    run_id, packet = sca.prepare(record_id)
    (sca.home / "answer.json").write_text(json.dumps(answer(packet)))
    command = ["ingest", record_id, "--run", run_id, "--submission", sca.home / "answer.json"]
    return command, lambda: statuses(sca, record_id) == ["approved", "proposed"]


def drain(sca):
    record_id = decided(sca)
    command = ["drain", "--agent-command", sca.agent, "--no-recap"]
    return command, lambda: statuses(sca, record_id) == ["approved", "proposed"]


def recap(sca):
    for _ in range(2):
        sca.register(Claude(sca.project).talk("Go.", "Remember, open drafts"))

    def whole():
        found = [store.load(Root(sca.root), each) for each in store.record_ids(Root(sca.root))]
        lessons = [[each.lesson_id for each in record.candidates] for record in found]
        return lessons[0] == lessons[1] and len(lessons[0]) == 1

    return ["recap", "--agent-command", sca.agent], whole


def review(sca):
    record_id = decided(sca)
    command = ["review", record_id, "--candidate", "learning-001", "--action", "reject"]
    command += ["--request", "r", "--expected-revision", 2]
    return command, lambda: statuses(sca, record_id) == ["rejected"]


def adopt(sca):
    sca.accept(sca.analysed(corrected(Claude, sca.project, "Earlier")))
    command = ["adopt", decided(sca), "--candidate", "learning-001", "--request", "r"]
    return command, lambda: len(load_ledger(Catalog(Root(sca.root))).body.receipts) == 2


def histories(sca):
    """What happened to each rule. Every step has exactly one receipt."""
    ledger = load_ledger(Catalog(Root(sca.root)))
    steps = [[step.action for step in rule.history] for rule in ledger.body.rules]
    assert sum(map(len, steps)) == ledger.header.revision
    return steps


def edit_rule(sca):
    command = ["rules", "--edit", sca.accept(sca.analysed(corrected(Claude, sca.project)))]
    command += ["--title", "Mine", "--request", "r", "--expected-revision", 1]
    return command, lambda: histories(sca) == [["adopt", "edit"]]


def set_guard(sca):
    (sca.root / "runtime/guards").mkdir(parents=True)
    rule_id = guards.guarded_rule(sca, {"runs": ["tox"]})
    command = ["guard", "set", rule_id, "--file", guards.guard_file(sca, guards.NO_PYTEST)]

    def whole():
        once = load_ledger(Catalog(Root(sca.root))).header.revision == 3
        hook = guards.Hook(sca)
        return once and hook.run("pytest") and not hook.run("tox")

    return [*command, "--request", "r"], whole


def install_hooks(sca):
    """The hosts' folders are links into the project, so that each step starts with them anew."""
    sca.root.mkdir()
    files = {"claude/settings.json": '{"hooks": {}}', "codex/hooks.json": '{"mine": 1}\n'}
    for name, text in files.items():
        path = sca.project / name
        path.parent.mkdir()
        path.write_text(text)
        (sca.home / f".{path.parent.name}").symlink_to(path.parent)

    def whole():
        entries = [(sca.project / name).read_text().count("runner.hook") for name in files]
        sca("hooks", "uninstall", "--yes")
        return entries == [len(EVENTS)] * 2 and files == {
            n: (sca.project / n).read_text() for n in files
        }

    return ["hooks", "install", "--yes"], whole


def import_rules(sca):
    sca.root.mkdir()
    guards.repository(sca.project, "git@example.test:dev/shop.git")
    other, path = ("--data-root", sca.home / "other"), sca.home / "rules.jsonl"
    for text in ("One", "Two", "Three"):
        guards.add_rule(sca, text, *other)
    sca("export", "--out", path, *other)
    return ["import", path, "--yes"], lambda: len(sca("rules", "--all")["rules"]) == 3


def has_private_words(sca):
    return any(b"HUSH" in data for data in snapshot(sca.root, skip=()).values())


def forget(sca):
    decided(sca)
    session = corrected(Claude, "/private", "HUSH")
    record_id = sca.analysed(session)
    session.talk("HUSH again").save()
    sca.prepare(record_id)

    def whole():
        return not has_private_words(sca) and len(store.record_ids(Root(sca.root))) == 1

    return ["forget", record_id, "--yes"], whole


def merge_projects(sca):
    sca.accept(sca.analysed(corrected(Claude, "/old")))
    for folder in ("/older", sca.project):
        sca.register(corrected(Claude, folder))
    sca("projects", "merge", "/older", "/old")

    def whole():
        listed = [(e["path"], e["sessions"], e["rules"]) for e in sca("projects")["projects"]]
        return listed == [(str(sca.project), 3, 1)]

    return ["projects", "merge", "/old", sca.project], whole


def apply(sca):
    sca.accept(sca.analysed(corrected(Claude, sca.project)))
    (sca.home / ".codex").mkdir()
    for name in ("AGENTS.md", "CLAUDE.md"):
        (sca.project / name).write_text("Mine\n")

    def whole():
        texts = [path.read_text() for path in sca.project.iterdir()]
        written = [text.startswith("Mine\n") and text.count("- Keep money") for text in texts]
        return written == [1, 1] and "applied_at" in (sca.root / "accepted_rules.md").read_text()

    return ["apply", "--yes", "--workspace", sca.project], whole


@pytest.mark.parametrize("mode", ["kill", "full"])
@pytest.mark.parametrize(
    "scene",
    [
        *(register, prepare, ingest, drain, review, adopt, edit_rule),
        *(recap, forget, merge_projects, apply, set_guard, install_hooks, import_rules),
    ],
)
def test_no_decision_is_lost_and_no_candidate_is_doubled(sca, tmp_path, scene, mode):
    command, is_whole = scene(sca)
    saved = {
        folder: shutil.copytree(folder, tmp_path / folder.name)
        for folder in (sca.root, sca.project)
    }
    root = Root(sca.root)

    def problems():
        return {p.code for each in store.record_ids(root) for p in record_problems(root, each)}

    # A write is three steps, which a full disk fails alike: create, sync and rename.
    for step in count(1, 1 if mode == "kill" else 3):
        for folder, copy in saved.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
        status, stdout, stderr = sca.raw(mode, step, *command, module="tests.reliability.faults")
        if "FAULT" not in stderr:
            break
        if mode == "full" and status:
            assert json.loads(stdout)["error"]["code"] == "io_error", step
        assert problems() <= {"commit_unfinished"}, step
        sca(*command)
        assert is_whole() and not problems(), step
    assert step >= 4
    sca("validate", "--all")


def test_the_next_drain_finishes_a_killed_forget_or_finds_that_it_never_began(sca, tmp_path):
    for _ in range(2):
        sca.analysed(corrected(Claude, "/private", "HUSH"))
    saved = shutil.copytree(sca.root, tmp_path / "saved")
    outcomes = set()
    for step in count(1):
        shutil.rmtree(sca.root)
        shutil.copytree(saved, sca.root)
        command = "forget", "--project", "/private", "--yes"
        if "FAULT" not in sca.raw("kill", step, *command, module="tests.reliability.faults")[2]:
            break
        assert sca.drain()["model_calls"] == 0
        outcomes.add((len(list(sca.root.glob("records/*"))), has_private_words(sca)))
    assert outcomes == {(2, True), (0, False)}

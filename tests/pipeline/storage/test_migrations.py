"""Older files are read as today's, and rewritten only when they change."""

import json
import shutil
import subprocess
import sys

import pytest

from pipeline.base.model import Model
from pipeline.storage.document import Document, Format
from pipeline.storage.json_file import json_text, read_json
from pipeline.storage.migrations import KINDS, Kind
from tests.support.forked import REPO
from tests.support.guards import NO_PYTEST, guarded_rule
from tests.support.harness import snapshot
from tests.support.transcripts import Claude, corrected


class Empty(Model):
    pass


class Old(Model):
    word: str


class New(Model):
    words: list[str]


def rename(header, body):
    body["words"] = body.pop("word")


def split(header, body):
    body["words"] = body["words"].split()


@pytest.mark.parametrize("form", ["markdown", "json"])
def test_each_step_runs_once_and_in_order(tmp_path, monkeypatch, form):
    path = tmp_path / "sample"

    def write(value):
        if form == "json":
            return path.write_text(json_text("sample", value))
        document = Document(Empty(), value)
        return path.write_bytes(Format("sample", Empty, type(value), "x").dump(document, "Hi"))

    def read():
        if form == "json":
            return read_json("sample", path, New)
        return Format("sample", Empty, New, "x").parse(path, path.read_text()).body

    monkeypatch.setitem(KINDS, "sample", Kind("sample"))
    write(Old(word="one two"))
    monkeypatch.setitem(KINDS, "sample", Kind("sample", (rename, split)))
    assert read().words == ["one", "two"]
    write(read())
    assert "sca-py/sample/v3" in path.read_text()
    assert read().words == ["one", "two"]


def test_a_format_1_file_is_rewritten_only_when_it_changes(sca):
    shutil.copytree(REPO / "tests" / "data" / "root-v1", sca.root)
    before = snapshot(sca.root)
    for command in (["status"], ["stats"], ["rules", "--all"], ["validate", "--all"]):
        sca(*command)
    [lesson] = sca("inbox")["lessons"]
    assert snapshot(sca.root) == before
    sca.review(lesson["record_id"], "approve", candidate=lesson["candidate_id"])
    changed = [path for path, data in snapshot(sca.root).items() if data != before[path]]
    assert {path.parent.name for path in changed} == {lesson["record_id"]}
    assert sca.header(lesson["record_id"])["schema"] == KINDS["analyze"].schema
    sca("validate", "--all")


def test_an_alias_from_a_newer_sca_is_not_called_damaged(sca):
    (sca.root / "sessions").mkdir(parents=True)
    (sca.root / "sessions" / "talk.json").write_text(json.dumps({"schema": "sca-py/alias/v9"}))
    assert sca.error("session", "show", "talk")["code"] == "schema_newer"


@pytest.mark.parametrize("sample", sorted(REPO.glob("tests/data/root-v*")), ids=lambda p: p.name)
def test_each_released_root_opens_whole(sca, sample):
    shutil.copytree(sample, sca.root)
    records, ledger = list(sample.glob("records/*")), (sample / "accepted_rules.md").read_text()
    assert sca("validate", "--all")["checked"] == len(records) > 0
    assert len(sca("rules", "--all")["rules"]) == ledger.count("\n- Status: ") > 0
    for record in records:
        stored = (record / "learning_candidates.md").read_text().count("\n## learning-")
        assert len(sca("review", record.name)["candidates"]) == stored


def test_the_hook_entry_and_the_job_of_format_2_still_run(sca):
    guarded_rule(sca, NO_PYTEST)
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(sca.project)}
    event |= {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    entry = [sys.executable, "-EP", "-m", "runner.hook", sca.root]
    assert b'"deny"' in subprocess.check_output(entry, input=json.dumps(event).encode())
    sca.configure(f"agent_command = {json.dumps(sca.agent)}")
    corrected(Claude, sca.project).save()
    job = [sys.executable, "-P", "-m", "sca_main", "--data-root", sca.root, "drain"]
    job += ["--kill-after", "8h", "--if-due", "--quiet"]
    assert b"Keep money in cents" in subprocess.check_output(job)


def test_the_counts_the_team_and_the_export_of_format_3_open_whole(sca):
    shutil.copytree(REPO / "tests/data/root-v3", sca.root)
    counted = [rule["conduct"] for rule in sca("stats")["rules"] if rule["conduct"]]
    assert sorted(each["before"]["chances"] for each in counted) == [3, 6, 12]
    assert "Use make lint." in sca.raw("guard", "ls", "--all")[1]
    changes = sca("import", sca.root / "export.jsonl", "--yes", "--data-root", "other")["changes"]
    assert len(changes) == 9

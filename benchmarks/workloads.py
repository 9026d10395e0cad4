"""Histories and data roots of a chosen size."""

import json
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from hosts.base.agent import Usage
from hosts.base.files import file_stamp
from hosts.transcripts import read_head
from pipeline.analysis.ingest import ingest
from pipeline.analysis.prepare import Preparer, Terms
from pipeline.decisions.lessons import all_lessons
from pipeline.sessions.history import History
from pipeline.sessions.register import Drafter, register
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import ApprovedGuard, Guard
from pipeline.storage.ledger import Rule, RuleEvent, load_ledger, save_ledger
from pipeline.storage.projects.joining import Projects
from pipeline.storage.records import Scope, Wording, stamp_of
from pipeline.storage.root import Root
from tests.support import agent
from tests.support.transcripts import Claude

_LESSONS = 40
_PROJECTS = 50
_NO_HISTORY = History(lambda host: ())


def transcripts(source: Path, folder: Path, size: int) -> list[Path]:
    """Copies of the transcripts below `source`, up to this many bytes."""
    folder.mkdir()
    copies: list[Path] = []
    for path in cycle(sorted(source.rglob("*.jsonl"))):
        copies.append(Path(shutil.copyfile(path, folder / f"{len(copies)}.jsonl")))
        size -= path.stat().st_size
        if size <= 0:
            break
    return copies


def in_homes(home: Path, transcripts: list[Path]) -> list[Path]:
    """Move each transcript to where its host would keep it."""
    folders = {"claude": ".claude/projects/shop", "codex": ".codex/sessions/2026/01/01"}
    moved = []
    for path in transcripts:
        folder = home / folders[read_head(path).host]
        folder.mkdir(parents=True, exist_ok=True)
        moved.append(path.rename(folder / f"rollout-{path.name}"))
    return moved


def session(home: Path, project: str, messages: int, rule: str | None = None) -> Path:
    made = Claude(project)
    for number in range(messages):
        text = f"No. RULE: {rule}" if rule and number == 1 else f"Please do step {number} next."
        made.user(text).run("make test").edit(f"src/{number % 7}.py").agent("Done. " * 30)
    return Path(
        made.save(home / ".claude" / "projects" / project.replace("/", "-") / f"{made.id}.jsonl")
    )


def sessions_with_reminders(home: Path, count: int) -> None:
    """Sessions of one project, each with ten messages. One in four holds a reminder."""
    for number in range(count):
        made = Claude("/shop")
        for step in range(10):
            made.user(f"Please look at part {step} of task {number} next, and mend what fails.")
            made.run("make test").agent("Done. " * 30)
        if number % 4 == 0:
            made.talk(f"Remember, follow rule number {number // 4 % _LESSONS}")
        made.save(home / ".claude" / "projects" / "shop" / f"{made.id}.jsonl")


def with_long_lines(home: Path, source: Path, size: int, line: int) -> None:
    """One session: half of it rows from `source`, and half in long lines of three kinds."""
    path = session(home, "/big", 3)
    real = max((p for p in source.rglob("*.jsonl") if read_head(p).host == "claude"), key=_size)
    image = [{"type": "image", "source": {"data": "A" * line}}, {"type": "text", "text": "See"}]
    kinds = (
        Claude("/big").user(image).agent("Seen."),
        Claude("/big").run("cat log", "output\n" * (line // 8)),
        Claude("/big").user("A pasted log: " + "a line\n" * (line // 8)).agent("Read."),
    )
    with path.open("ab") as file:
        for kind in cycle(kinds):
            file.write(kind.text().encode())
            file.writelines([real.read_bytes()] * (line // _size(real)))
            if file.tell() >= size:
                break


def _size(path: Path) -> int:
    return path.stat().st_size


def finished_records(home: Path, start: int, stop: int) -> None:
    """Sessions of 20 messages, each analysed and recapped, and one in four with a candidate."""
    root = Root(home / ".session-correction-analysis")
    scratch = Root(home / "scratch")
    root.make(root.records)
    for number in range(start, stop):
        lesson = number // _PROJECTS % _LESSONS
        rule = f"Rule number {lesson}" if lesson % 4 == 0 else None
        path = session(home, f"/project-{number % _PROJECTS}", 20, rule)
        file = file_stamp(str(path))
        assert file
        record, _ = register(
            scratch, Drafter(Projects(), ()).draft(file, read_head(path), "scheduled_drain")
        )
        # Each is made in a root of its own, which keeps the making linear.
        preparer = Preparer(Catalog(scratch), Terms("benchmark", 96_000), _NO_HISTORY)
        prepared = preparer.prepare(record.id)
        assert prepared
        answer = json.dumps(agent.answer(prepared.packet.model_dump(mode="json")))
        ingest(scratch, record.id, prepared.packet.run_id, answer.encode(), Usage(9000, 500, 0.03))
        with store.locked(scratch, record.id) as done:
            done.analysis.recapped.keys = [each.key for each in done.analysis.receipts]
            done.analysis.recapped.files_stamp = stamp_of(done.analysis.files)
            store.save(scratch, done)
        (scratch.records / record.id).rename(root.records / record.id)


def adopted_rules(home: Path, count: int) -> None:
    """Make rules of this many lessons. Every other one is user-wide, and so spans all sessions."""
    root = Root(home / ".session-correction-analysis")
    ledger = load_ledger(Catalog(root))
    for number, lesson in enumerate(list(all_lessons(Catalog(root)).values())[:count]):
        entry, mention = lesson.lead
        scope: Scope = "user" if number % 2 else "project"
        wording = Wording(title=mention.title, content=mention.title, scope=scope)
        at = datetime.fromtimestamp(lesson.last_said + 1, UTC)
        event = RuleEvent(action="add", at=at, version=1, wording=wording)
        rule_id = f"rule-{number:016x}"
        ledger.body.rules.append(
            Rule(rule_id=rule_id, lesson_id=lesson.id, project=entry.project, history=[event])
        )
    assert len(ledger.body.rules) == count
    save_ledger(Catalog(root), ledger)


def guarded_rules(home: Path, guards: Sequence[Guard | None], project: Path | None = None) -> None:
    """Add a rule for each guard. With no project, they are user-wide."""
    root = Root(home / ".session-correction-analysis")
    root.make(root.records)
    ledger, at = load_ledger(Catalog(root)), datetime.now(UTC)
    for number, guard in enumerate(guards):
        text = f"Obey rule number {number}."
        wording = Wording(title=text, content=text, scope="project" if project else "user")
        ledger.body.rules.append(
            Rule(
                rule_id=f"rule-{number:016x}",
                lesson_id=f"lesson-{number:012x}",
                project=str(project or home),
                history=[RuleEvent(action="add", at=at, version=1, wording=wording)],
                approved_guard=guard and ApprovedGuard(guard=guard, at=at, events=1),
            )
        )
    save_ledger(Catalog(root), ledger)

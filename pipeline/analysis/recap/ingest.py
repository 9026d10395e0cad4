"""Turns a recap's answer into lessons: a candidate in each cited record, with its own quotes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hosts.base.agent import Usage
from pipeline.analysis.known_lessons import title_key
from pipeline.analysis.quotes import quote_from
from pipeline.analysis.recap.answer import LessonNote, Pattern, RecapAnswer, accepted_recap
from pipeline.analysis.recap.packet import Batch
from pipeline.analysis.recap.remarks import Remark
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.decisions.lessons import Lesson, gather, readable_rules
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.recap_journal import (
    CandidateUpdate,
    RecapChanges,
    RecordChange,
    commit_recap,
)
from pipeline.storage.records import Candidate, Evidence, InstructionLine, Quoted, Run, Wording
from pipeline.storage.root import Root


@dataclass
class _Finding:
    """All that one answer says of one lesson."""

    wording: Wording | None = None
    remarks: dict[str, Remark] = field(default_factory=dict)
    """By evidence id."""
    written: InstructionLine | None = None
    conflicts_with: set[str] = field(default_factory=set)
    contradicts: InstructionLine | None = None
    better: Wording | None = None
    """An improved wording for a known lesson, which also covers the messages that repeated it."""


@dataclass(frozen=True)
class NewLesson:
    id: str
    title: str
    sessions: int
    record_id: str
    candidate_id: str


@dataclass(frozen=True)
class RecapResult:
    new_lessons: list[NewLesson]
    repeats: int
    """How often a session was newly found to repeat a known lesson."""


def _is_undecided(root: Root, lesson: Lesson) -> bool:
    """Whether the user has not decided on, edited or linked the lesson, so it is safe to alter."""
    return lesson.rule is None and not any(
        decision.subject == mention.id
        for entry, mention in lesson.members
        for decision in store.load(root, entry.id).decisions
    )


class _Reading:
    """Works out the changes that an answer asks for, against the lessons as they are now."""

    def __init__(self, catalog: Catalog, batch: Batch, titles: Mapping[str, str]) -> None:
        self._root = catalog.root
        self._batch = batch
        self._lessons = gather(catalog.entries(), readable_rules(catalog))
        self._joined: dict[str, str] = {}
        self._by_title = {**titles, **batch.lessons.by_title()}
        self._findings: dict[str, _Finding] = {}
        self.changes: dict[str, RecordChange] = {}
        self.new_lessons: list[str] = []
        self.repeats = 0

    def take(self, answer: RecapAnswer) -> None:
        batch = self._batch
        for remark in batch.unread:
            self._change(remark.record_id).read.append(remark.message)
        for record_id, stamp in batch.finished.items():
            self._change(record_id).files_stamp = stamp
        notes = answer.lesson_notes or []
        for note in notes:
            self._join(note)
        named = [(self._add_pattern(pattern), pattern) for pattern in answer.patterns]
        by_title = {pattern.title: name for name, pattern in named}
        noted = [(self._today(note.id), note) for note in notes]
        statements: list[tuple[str, Pattern | LessonNote]] = [*named, *noted]
        for name, said in statements:
            finding = self._findings.setdefault(name, _Finding())
            finding.written = batch.lines.get(said.written_as or "", finding.written)
            if isinstance(said, LessonNote):
                finding.better = said.wording() or finding.better
            if said.conflicts_with in batch.lines:
                finding.contradicts = batch.lines[said.conflicts_with]
            elif other := said.conflicts_with:
                finding.conflicts_with.add(by_title.get(other) or self._today(other))
        for moved in self._joined:
            target = self._findings.setdefault(self._today(moved), _Finding())
            target.conflicts_with |= set(map(self._today, self._lessons[moved].conflicts_with))
        for name, finding in self._findings.items():
            self._add_candidates(name, finding)
            self._update_candidates(name, finding)

    def _change(self, record_id: str) -> RecordChange:
        return self.changes.setdefault(record_id, RecordChange(record_id=record_id))

    def _today(self, lesson_id: str) -> str:
        """The id that this lesson has after the merges that the answer asked for."""
        while lesson_id in self._joined:
            lesson_id = self._joined[lesson_id]
        return lesson_id

    def _join(self, note: LessonNote) -> None:
        pair = [self._lessons.get(self._today(name)) for name in (note.id, note.same_as or note.id)]
        one, other = pair
        if one and other and one is not other and one.state == other.state == "open":
            for moved, into in ((one, other), (other, one)):
                if _is_undecided(self._root, moved):
                    self._joined[moved.id] = into.id
                    return

    def _add_pattern(self, pattern: Pattern) -> str:
        """Add the pattern to its lesson's finding, and return the lesson id, which may be new."""
        wording = pattern.wording()
        remarks = {name: self._batch.remarks[name] for name in pattern.evidence}
        first, key = remarks[pattern.evidence[0]], title_key(wording.title)
        new_id = ids.lesson_id(first.record_id, first.message.key, key)
        name = self._today(self._by_title.setdefault(key, pattern.same_as or new_id))
        name = self._today(pattern.same_as) if pattern.same_as else name
        finding = self._findings.setdefault(name, _Finding())
        finding.wording = finding.wording or wording
        finding.remarks |= remarks
        return name

    def _parts(self, name: str) -> list[Lesson]:
        """The stored lesson with the id `name`, if any, and those being merged into it."""
        names = [name, *(moved for moved in self._joined if self._today(moved) == name)]
        return [self._lessons[each] for each in names if each in self._lessons]

    def _add_candidates(self, name: str, finding: _Finding) -> None:
        parts = self._parts(name)
        counted = {key for lesson in parts for key in lesson.messages(retired=True)}
        sessions: dict[str, dict[str, Remark]] = {}
        for evidence_id, remark in finding.remarks.items():
            forgotten = not (self._root.records / remark.record_id).is_dir()
            if remark.keys.isdisjoint(counted) and not forgotten:
                sessions.setdefault(remark.record_id, {})[evidence_id] = remark
        if finding.wording is None or (not parts and len(sessions) < 2):
            return
        wording = finding.wording.model_copy(update=_texts(finding.better))
        for record_id, remarks in sessions.items():
            candidate = _candidate(self._batch.packet.run_id, name, wording, remarks)
            candidate.repeat = bool(parts)
            candidate.written, candidate.contradicts = finding.written, finding.contradicts
            candidate.suggested = finding.better if self._is_adopted(name) else None
            candidate.conflicts_with = sorted(finding.conflicts_with - {name})
            self._change(record_id).added.append(candidate)
        if parts:
            self.repeats += len(sessions)
        else:
            self.new_lessons.append(name)

    def _is_adopted(self, name: str) -> bool:
        return name in self._lessons and self._lessons[name].state == "adopted"

    def _update_candidates(self, name: str, finding: _Finding) -> None:
        """Queue the finding's updates on all the lesson's candidates, as any may be deleted."""
        written, better, parts = finding.written, finding.better, self._parts(name)
        follows = better and all(_is_undecided(self._root, each) for each in parts)
        for lesson in parts:
            is_news = written and lesson.written != (written.path, written.line)
            conflicts = sorted(finding.conflicts_with - lesson.conflicts_with - {name})
            moves = lesson.id != name
            changes = is_news or conflicts or moves or better or finding.contradicts
            for entry, mention in lesson.members if changes else ():
                update = CandidateUpdate(
                    candidate_id=mention.id,
                    joins_lesson=name if moves else None,
                    written=written,
                    conflicts_with=conflicts,
                    contradicts=finding.contradicts,
                    texts=_texts(better) if follows else {},
                    suggested=better if self._is_adopted(name) else None,
                )
                self._change(entry.id).updates.append(update)


def _texts(wording: Wording | None) -> dict[str, str]:
    return {"title": wording.title, "content": wording.content} if wording else {}


def _candidate(
    run_id: str, lesson_id: str, wording: Wording, remarks: dict[str, Remark]
) -> Candidate:
    sources, evidence = [], []
    for name, remark in sorted(remarks.items(), key=lambda each: each[1].message.at):
        quote = quote_from(remark.text, f"{wording.title} {wording.content}")
        sources.append(Quoted(key=remark.message.key, at=remark.message.at, quote=quote))
        if remark.reply:
            evidence.append(Evidence(id=f"{name}-", kind="assistant_text", excerpt=remark.reply))
        evidence.append(Evidence(id=name, kind="user_text", excerpt=remark.text))
    return Candidate(
        id="",
        run_id=run_id,
        lesson_id=lesson_id,
        category="recurring",
        wording=wording,
        sources=sources,
        evidence=evidence,
        folders=[each.folder for each in remarks.values()],
    )


def ingest_recap(catalog: Catalog, batch: Batch, data: bytes, usage: Usage) -> RecapResult:
    """Check the answer and commit it. A refused answer changes nothing."""
    return commit_answer(catalog, batch, accepted_recap(data, batch), usage, {})


def commit_answer(
    catalog: Catalog, batch: Batch, answer: RecapAnswer, usage: Usage, titles: Mapping[str, str]
) -> RecapResult:
    """Commit a checked recap answer.

    `titles` maps `title_key` to lesson id, including lessons just made by the same call's sessions.
    """
    # The user may have decided on a lesson, or forgotten a record, during the call.
    catalog.refresh()
    reading = _Reading(catalog, batch, titles)
    reading.take(answer)
    run = Run(
        run_id=batch.packet.run_id,
        at=now(),
        owner="recap",
        outcome="accepted",
        source_digest=ids.digest(batch.packet.prompt().encode()),
        usage=usage,
    )
    changes = RecapChanges(
        records=list(reading.changes.values()), checked_against=batch.lessons.checked_against
    )
    commit_recap(catalog.root, run, changes)
    for record_id in reading.changes:
        catalog.update(record_id)
    changed = gather(filter(None, map(catalog.get, reading.changes)), ())
    new = (changed[name] for name in reading.new_lessons if name in changed)
    found = [NewLesson(e.id, e.title, e.sessions(), e.lead[0].id, e.lead[1].id) for e in new]
    return RecapResult(sorted(found, key=lambda each: -each.sessions), reading.repeats)


def mark_caught_up(catalog: Catalog, record_id: str, files_stamp: int) -> None:
    """Note that a session holds no unread message, so that it is not read again until it grows."""
    with store.locked(catalog.root, record_id) as record:
        if record.analysis.recapped.files_stamp != files_stamp:
            record.analysis.recapped.files_stamp = files_stamp
            store.save(catalog.root, record)
    catalog.update(record_id)

"""Atomically commits a recap (one analysis of many sessions), which changes many records.

1. Every change is written to recap_journal.md: the commit point.
2. Each record takes its changes, in a commit of its own that is safe to repeat.
3. The journal is deleted.

After a kill, the next command that reads lessons or deletes records finishes the job.
"""

from contextlib import suppress

from pydantic import Field

from hosts.base.errors import ScaError
from pipeline.base import durable
from pipeline.base.model import Model
from pipeline.storage import store
from pipeline.storage.document import Document, Format
from pipeline.storage.records import (
    Candidate,
    InstructionLine,
    Message,
    Record,
    Run,
    Wording,
    narrowed,
)
from pipeline.storage.root import Root


class CandidateUpdate(Model):
    """A recap's changes to a candidate that the record already has."""

    candidate_id: str
    joins_lesson: str | None = None
    written: InstructionLine | None = None
    conflicts_with: list[str] = Field(default_factory=list)
    contradicts: InstructionLine | None = None
    texts: dict[str, str] = Field(default_factory=dict)
    """A new title and content. Ignored if the user has decided on the candidate meanwhile."""
    suggested: Wording | None = None


class RecordChange(Model):
    record_id: str
    added: list[Candidate] = Field(default_factory=list)
    """New candidates. They get their ids when the record is written."""
    updates: list[CandidateUpdate] = Field(default_factory=list)
    read: list[Message] = Field(default_factory=list)
    files_stamp: int | None = None


class JournalHeader(Model):
    run: Run
    """The recap's call. Its cost is added to the first record."""


class RecapChanges(Model):
    records: list[RecordChange]
    checked_against: list[str] | None = None


_FORMAT = Format("recap_journal", JournalHeader, RecapChanges, "commit_unverified")
_SUMMARY = "# A recap that is being committed\n\nThe next `sca inbox` or `sca drain` finishes it."


def commit_recap(root: Root, run: Run, changes: RecapChanges) -> None:
    with root.lock("recap"):
        _finish(root)
        journal = Document(JournalHeader(run=run), changes)
        durable.write(root.recap_journal, _FORMAT.dump(journal, _SUMMARY))
        _apply(root, run, changes)


def finish_recap(root: Root) -> None:
    """Finish a commit that was cut short, or wait for one that is under way."""
    if root.recap_journal.exists():
        with root.lock("recap"):
            _finish(root)


def _finish(root: Root) -> None:
    if root.recap_journal.exists():
        journal = _FORMAT.load(root.recap_journal)
        _apply(root, journal.header.run, journal.body)


def _apply(root: Root, run: Run, changes: RecapChanges) -> None:
    for change in changes.records:
        # Skip a record that is deleted, damaged or unwritable, so that the others are committed.
        try:
            with suppress(PermissionError), store.locked(root, change.record_id) as record:
                booked = any(each.run_id == run.run_id for each in record.analysis.runs)
                if change is changes.records[0] and not booked:
                    record.analysis.runs.append(run)
                _mark_read(record, change, changes.checked_against)
                revised = _change_candidates(record, run.run_id, change)
                (store.save_revision if revised else store.save)(root, record)
        except ScaError as error:
            if error.retryable:
                raise
    root.recap_journal.unlink()
    durable.sync_folder(root.path)


def _mark_read(record: Record, change: RecordChange, checked_against: list[str] | None) -> None:
    recapped = record.analysis.recapped
    if change.read:
        recapped.keys = list(dict.fromkeys([*recapped.keys, *(each.key for each in change.read)]))
        times = [*(recapped.span or ()), *(each.at for each in change.read)]
        recapped.span = min(times), max(times)
        recapped.checked_against = narrowed(recapped.checked_against, checked_against)
    if change.files_stamp is not None:
        recapped.files_stamp = change.files_stamp


def _change_candidates(record: Record, run_id: str, change: RecordChange) -> bool:
    """Apply a recap's changes to a record's candidates, once. Return whether any changed."""
    recaps = record.candidates_file.body.recaps
    if run_id in recaps or not (change.added or change.updates):
        return False
    recaps.append(run_id)
    by_id = {candidate.id: candidate for candidate in record.candidates}
    for update in change.updates:
        candidate = by_id[update.candidate_id]
        candidate.lesson_id = update.joins_lesson or candidate.lesson_id
        candidate.written = update.written or candidate.written
        candidate.contradicts = update.contradicts or candidate.contradicts
        candidate.suggested = update.suggested or candidate.suggested
        if all(decision.subject != candidate.id for decision in record.decisions):
            candidate.wording = candidate.wording.model_copy(update=update.texts)
        candidate.conflicts_with = sorted({*candidate.conflicts_with, *update.conflicts_with})
    for candidate in change.added:
        record.candidates.append(candidate.model_copy(update={"id": record.next_candidate_id}))
    return True

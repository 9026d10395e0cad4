"""Reads and writes records, so that their two files always change together.

A commit that changes candidates takes four durable steps:

1. The new candidates file is written as the journal.
2. The new analyze.md is written, with the journal's digest as `pending_commit`: the commit point.
3. The journal is renamed to learning_candidates.md.
4. analyze.md is written again without the mark.
"""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.base import durable, ids
from pipeline.storage.document import Document
from pipeline.storage.records import ANALYZE, CANDIDATES, Candidates, CandidatesHeader, Record
from pipeline.storage.root import Root
from pipeline.storage.summaries import analysis_summary, candidates_summary

ANALYZE_FILE = "analyze.md"
CANDIDATES_FILE = "learning_candidates.md"
JOURNAL_FILE = "learning_candidates.journal"
_RECORD_ID = re.compile(r"[0-9a-f]{64}")
_NOT_WRITABLE = {errno.EACCES, errno.EPERM, errno.EROFS, errno.EISDIR, errno.ENOTDIR, errno.EEXIST}


def record_ids(root: Root) -> list[str]:
    names = os.listdir(root.records) if root.records.is_dir() else []  # noqa: PTH208
    return list(filter(_RECORD_ID.fullmatch, names))


def resolve(root: Root, given: str) -> str:
    if _RECORD_ID.fullmatch(given) and (root.records / given).is_dir():
        return given
    return ids.resolve("record", given, record_ids(root), "sca status --records")


def load(root: Root, record_id: str) -> Record:
    """The record as last committed. It takes no lock and writes nothing."""
    folder = root.records / record_id
    if not folder.is_dir():
        message = f"Record {record_id[:12]} no longer exists."
        raise ScaError("record_not_found", message, "See `sca status --records`.")
    text = ANALYZE.read(folder / ANALYZE_FILE)
    while True:
        try:
            return _assemble(folder, text)
        except ScaError:
            # A writer may have committed between the two reads. Retry if analyze.md changed.
            seen, text = text, ANALYZE.read(folder / ANALYZE_FILE)
            if text == seen:
                raise


def _assemble(folder: Path, text: str) -> Record:
    analyze = ANALYZE.parse(folder / ANALYZE_FILE, text)
    header = analyze.header
    path = folder / CANDIDATES_FILE
    if header.pending_commit:
        candidates = CANDIDATES.parse(path, _journalled(folder, header.pending_commit))
    else:
        candidates = CANDIDATES.load(path)
    identity = ids.digest_of(header.source, header.workspace, header.session_id)
    if not folder.name == header.record_id == candidates.header.record_id == identity:
        raise ANALYZE.damaged(folder, "its id does not match its host, workspace and session")
    if header.revision != candidates.header.revision:
        raise ANALYZE.damaged(folder, "its two files are at different revisions")
    if candidates.header.candidate_count != len(candidates.body.candidates):
        raise CANDIDATES.damaged(path, "candidate_count does not match the candidates in it")
    return Record(analyze, candidates)


def _journalled(folder: Path, digest: str) -> str:
    for name in (JOURNAL_FILE, CANDIDATES_FILE):
        try:
            data = (folder / name).read_bytes()
        except FileNotFoundError:
            continue
        if ids.digest(data) == digest:
            return data.decode()
    raise ScaError(
        "commit_unverified",
        f"{folder} has an unfinished commit, and its journal is missing or does not verify.",
        "Restore the folder from a backup, or remove it so that the session is analysed again.",
    )


@contextmanager
def writing(root: Root, record_id: str) -> Iterator[None]:
    """Hold a record's lock. A permission error on its files is raised as `record_unwritable`."""
    try:
        with root.lock(record_id):
            yield
    except OSError as error:
        path = str(error.filename)
        # Convert only errors on this record's paths (folder, packets, lock): all contain its id.
        if error.errno not in _NOT_WRITABLE or record_id not in path:
            raise
        message = f"Record {record_id[:12]} cannot be written: {path}: {error.strerror}."
        step = "Make that path writable for your user. It may belong to root, after a `sudo sca`."
        raise ScaError("record_unwritable", message, step) from None


@contextmanager
def locked(root: Root, record_id: str) -> Iterator[Record]:
    """Lock and load a record, first finishing any commit that a killed process left."""
    with writing(root, record_id):
        record = load(root, record_id)
        folder = root.records / record_id
        if record.header.pending_commit:
            _finish(folder, record)
        (folder / JOURNAL_FILE).unlink(missing_ok=True)
        yield record


def save(root: Root, record: Record) -> None:
    """Commit a change that leaves candidates and decisions as they were."""
    _write_analysis(root.records / record.id, record)


def save_revision(root: Root, record: Record) -> None:
    """Commit a change to candidates or decisions, as the next revision."""
    folder = root.records / record.id
    record.header.revision += 1
    journal = _candidates_bytes(record)
    durable.write(folder / JOURNAL_FILE, journal)
    record.header.pending_commit = ids.digest(journal)
    save(root, record)
    _finish(folder, record)
    with suppress(OSError):
        root.revised.touch(0o600)


def _finish(folder: Path, record: Record) -> None:
    journal = folder / JOURNAL_FILE
    if journal.exists() and ids.digest(journal.read_bytes()) == record.header.pending_commit:
        durable.move(journal, folder / CANDIDATES_FILE)
    record.header.pending_commit = None
    _write_analysis(folder, record)


def _write_analysis(folder: Path, record: Record) -> None:
    durable.write(
        folder / ANALYZE_FILE, ANALYZE.dump(record.analyze_file, analysis_summary(record))
    )


def _candidates_bytes(record: Record) -> bytes:
    record.candidates_file.header.revision = record.header.revision
    record.candidates_file.header.candidate_count = len(record.candidates)
    return CANDIDATES.dump(record.candidates_file, candidates_summary(record))


def _aside(root: Root, record_id: str) -> Path:
    """Return a cleared, hidden path for a record's folder while it is created or deleted."""
    folder = root.make(root.records) / f".{record_id}"
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def create(root: Root, record: Record) -> None:
    """Add a record whose lock the caller holds. Its folder appears whole or not at all."""
    folder = root.make(_aside(root, record.id))
    durable.write(folder / CANDIDATES_FILE, _candidates_bytes(record))
    _write_analysis(folder, record)
    durable.move(folder, root.records / record.id)


def no_candidates(record_id: str) -> Document[CandidatesHeader, Candidates]:
    return Document(CandidatesHeader(record_id=record_id), Candidates())


def delete(root: Root, record_id: str) -> None:
    """Delete a record, or what a killed `create` or `delete` has left of it."""
    with writing(root, record_id):
        drop_packets(root, record_id)
        folder = _aside(root, record_id)
        if (root.records / record_id).exists():
            durable.move(root.records / record_id, folder)
        if folder.exists():
            # Files cannot be deleted from a read-only folder.
            folder.chmod(0o700)
            shutil.rmtree(folder)


def drop_packets(root: Root, record_id: str) -> None:
    shutil.rmtree(root.packets / record_id, ignore_errors=True)

"""The checker: finds what is wrong in a data root, and changes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hosts.base.errors import ScaError
from pipeline.base.text import folded
from pipeline.storage import store
from pipeline.storage.conduct import CONDUCT
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.ledger import stored_ledger
from pipeline.storage.projects.notes import NOTES
from pipeline.storage.records import Record
from pipeline.storage.root import Root
from pipeline.storage.routes import ROUTES
from pipeline.storage.team import TEAM

_RESTORE = "Mend the file or restore it from a backup."
_EDITED = "The summary was edited by hand. sca reads only the data block below it."


@dataclass(frozen=True)
class Problem:
    record_id: str | None
    code: str
    message: str
    next_step: str


def _repeated(what: str, names: Iterable[str]) -> Iterator[str]:
    return (f"{what} {name} is there {n} times." for name, n in Counter(names).items() if n > 1)


def _inconsistencies(record: Record) -> Iterator[str]:
    header, analysis = record.header, record.analysis
    if (header.analysis_status == "running") != (header.lease is not None):
        yield f"It is {header.analysis_status}, which does not agree with its lease."
    yield from _repeated("Receipt", (receipt.key for receipt in analysis.receipts))
    yield from _repeated("Episode", (episode.id for episode in analysis.episodes))
    yield from _repeated("Candidate", (candidate.id for candidate in record.candidates))
    yield from _repeated("Request", (decision.request_id for decision in record.decisions))
    keys = {receipt.key for receipt in analysis.receipts}
    for episode in analysis.episodes:
        excerpts = {item.id: folded(item.excerpt) for item in episode.evidence}
        if episode.message.key not in keys:
            yield f"The message of {episode.id} has no receipt."
        if any(
            folded(c.quote) not in excerpts.get(c.evidence_id, "")
            for c in episode.finding.citations
        ):
            yield f"A quote of {episode.id} is not in its evidence."
    episodes = {None, *(episode.id for episode in analysis.episodes)}
    for candidate in record.candidates:
        if any(source.episode_id not in episodes for source in candidate.sources):
            yield f"An episode behind {candidate.id} is missing."
        excerpts = {item.id: folded(item.excerpt) for item in candidate.evidence}
        for source in candidate.sources:
            if not (source.episode_id or any(folded(source.quote) in e for e in excerpts.values())):
                yield f"A quote of {candidate.id} is not in its evidence."
    runs = {*(each.run_id for each in record.candidates), *record.candidates_file.body.recaps}
    revisions = len(record.decisions) + len(runs)
    if header.revision != revisions:
        yield f"It is at revision {header.revision}, but holds {revisions} changes."


def record_problems(root: Root, record_id: str) -> Iterator[Problem]:
    try:
        record = store.load(root, record_id)
    except ScaError as error:
        yield Problem(record_id, error.code, error.message, error.next_step)
        return
    if record.header.pending_commit:
        step = "Nothing is lost. The next `sca drain` or change to this record finishes it."
        yield Problem(record_id, "commit_unfinished", "A commit was cut short.", step)
    for message in _inconsistencies(record):
        yield Problem(record_id, "record_inconsistent", message, _RESTORE)
    if record.analyze_file.edited_summary or record.candidates_file.edited_summary:
        step = (
            "Change a rule with `sca review`. Your lines move below the block at the next change."
        )
        yield Problem(record_id, "summary_edited", _EDITED, step)


def shared_problems(root: Root) -> Iterator[Problem]:
    """Yield the problems of the files that belong to no record, such as the ledger."""
    for read in (stored_ledger, load_forgotten, NOTES.load, ROUTES.load, TEAM.load, CONDUCT.load):
        try:
            read(root)
        except ScaError as error:
            yield Problem(None, error.code, error.message, error.next_step)
    if root.recap_journal.exists():
        step = "Nothing is lost. The next `sca inbox` or `sca drain` finishes it."
        yield Problem(None, "commit_unfinished", "A recap's commit was cut short.", step)

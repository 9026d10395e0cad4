"""The queue that a drain works through and a dry run describes. Making it writes nothing."""

from dataclasses import dataclass

from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from runner.drain.discovery import Discovered, discover
from runner.drain.report import Report, Setback
from runner.drain.selection import Selection, in_order
from runner.drain.state import State
from runner.settings import Settings


@dataclass(frozen=True)
class Queue:
    entries: list[Entry]
    """The sessions to analyse, in order. Those that were just discovered have no record yet."""
    discovered: Discovered
    outdated: list[str]
    """Records whose transcript has grown, or whose last commit was cut short."""


def make_queue(
    catalog: Catalog, settings: Settings, selection: Selection, state: State, report: Report
) -> Queue:
    """What is left out of the queue goes into the report, with the reason."""
    found = discover(catalog, settings, selection, state) if selection.discovers else Discovered()
    report.skipped += found.unreadable
    report.undiscovered = len(found.left)
    if problem := catalog.projects_problem:
        report.warnings.append(f"Merged projects are kept apart for now. {problem.message}")
    named = selection.record_ids
    for record_id, error in catalog.unreadable.items():
        if not named or record_id in named:
            report.skipped.append(Setback.of(record_id, error))
    entries = selection.entries(catalog)
    queued = {entry.id: entry for entry in selection.grown(entries, settings.idle)}
    outdated = [*queued, *(entry.id for entry in entries if entry.unfinished)]
    for entry in entries:
        if selection.takes(entry):
            queued[entry.id] = entry
        elif entry.status == "running":
            step = "It is taken over when its lease expires."
            report.skipped.append(Setback(entry.id, "lease_active", "It is leased.", step))
    for draft in found.drafts:
        known = catalog.get(draft.id)
        # A draft of a completed record brings it a new file, which makes it stale.
        if known is None or known.status == "completed":
            queued.setdefault(draft.id, known or found.entries[draft.id])
    return Queue(in_order(list(queued.values())), found, outdated)

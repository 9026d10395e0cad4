"""The queue that a drain works through and a dry run describes. Making it writes nothing."""

import math
import time
from collections import Counter
from dataclasses import dataclass

from hosts.registry import HOSTS
from pipeline.decisions.lessons import ledger_warnings
from pipeline.sessions.exclusion import included
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from runner.base.settings import Settings
from runner.drain.discovery import Discovered, discover
from runner.drain.report import OlderHistory, Report
from runner.drain.selection import Selection, in_order, is_waiting
from runner.drain.state import State
from runner.model.tally import Setback


@dataclass(frozen=True)
class Queue:
    entries: list[Entry]
    """The sessions to analyse, in order. Those that were just discovered have no record yet."""
    discovered: Discovered
    outdated: list[str]
    """Records whose transcript has grown, or whose last commit was cut short."""


def _of_hosts(entries: list[Entry], hosts: list[str], report: Report) -> list[Entry]:
    """Leave out the records of hosts that are turned off, unless the user queued them by hand."""
    off, kept = set(HOSTS).difference(hosts), []
    waiting: Counter[str] = Counter()
    for entry in entries:
        by_hand = entry.trigger in ("explicit_import", "manual_skill")
        if entry.host not in off or (by_hand and entry.status != "completed"):
            kept.append(entry)
        elif is_waiting(entry):
            waiting[entry.host] += 1
    for host, count in waiting.items():
        step = f'Add "{host}" to `hosts` in config.toml, or pass --host {host}.'
        report.warnings.append(f"{host} is turned off, with {count} in the queue. {step}")
    return kept


def make_queue(
    catalog: Catalog, settings: Settings, selection: Selection, state: State, report: Report
) -> Queue:
    """Build the queue. Each session that is left out is added to the report, with the reason."""
    found = discover(catalog, settings, selection, state) if selection.discovers else Discovered()
    report.skipped += found.unreadable
    report.undiscovered = len(found.left)
    if found.too_old:
        days = (time.time() - min(file[2] for file in found.too_old) / 1e9) / 86400
        report.older = OlderHistory(len(found.too_old), f"{math.ceil(days + 0.01)}d")
    if problem := catalog.projects_problem:
        report.warnings.append(f"Merged projects are kept apart for now. {problem.message}")
    report.warnings += ledger_warnings(catalog)
    named = selection.record_ids
    for record_id, error in catalog.unreadable.items():
        if not named or record_id in named:
            report.skipped.append(Setback.of(record_id, error))
    entries = selection.entries(catalog)
    if not named:
        entries = _of_hosts(entries, selection.hosts(settings.hosts), report)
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
        # A draft of a completed record means that the session has a new file to analyse.
        if known is None or known.status == "completed":
            queued.setdefault(draft.id, known or found.entries[draft.id])
    # Keep records named by --record even if excluded, so the user is told why they are skipped.
    allowed = included(catalog, queued.values(), () if named else settings.exclude)
    return Queue(in_order(allowed), found, outdated)

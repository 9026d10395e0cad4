"""`drain --dry-run`: builds the packets that a drain would send, and writes nothing."""

from collections import defaultdict

from hosts.errors import ScaError
from pipeline.analysis.prepare import Preparer, prompt_text, waiting
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import entry_of
from pipeline.storage.records import Record
from pipeline.storage.root import Root
from runner.agents import choose_agents
from runner.drain.discovery import discover
from runner.drain.loop import drain_terms
from runner.drain.report import Report, Setback, Share
from runner.drain.selection import Selection, in_order
from runner.drain.state import load_state
from runner.settings import Settings


def _would_queue(
    catalog: Catalog, settings: Settings, selection: Selection, report: Report
) -> list[Record]:
    entries = selection.entries(catalog)
    queue = {
        e.id: e
        for e in (*filter(selection.takes, entries), *selection.grown(entries, settings.idle))
    }
    drafts: dict[str, Record] = {}
    if selection.discovers:
        found = discover(catalog, settings, selection, load_state(catalog.root))
        report.skipped += found.unreadable
        report.undiscovered = len(found.left)
        for draft in found.drafts:
            if (entry := catalog.get(draft.id)) is None:
                queue[draft.id] = entry_of(drafts.setdefault(draft.id, draft))
            elif entry.status == "completed":
                queue[entry.id] = entry
    return [drafts.get(e.id) or store.load(catalog.root, e.id) for e in in_order([*queue.values()])]


def estimate(root: Root, settings: Settings, selection: Selection) -> Report:
    report, catalog = Report(dry_run=True), Catalog(root)
    preparer = Preparer(root, catalog, drain_terms(settings), selection.history)
    agents = choose_agents(settings)
    shares: dict[str, Share] = {}
    planned: dict[str, set[str]] = defaultdict(set)
    records = _would_queue(catalog, settings, selection, report)
    report.queued = len(records)
    calls = 0
    for record in records:
        if calls >= settings.limit:
            report.stopped_by = "--limit"
            break
        try:
            session = preparer.read(record)
        except ScaError as error:
            report.skipped.append(Setback.of(record.id, error))
            continue
        project, name = record.header.project, agents[record.header.source].name
        done, before = preparer.done(record) | planned[project], calls
        while calls < settings.limit and (said := waiting(session, done)):
            packet = preparer.packet(record, session, said)
            keys = {message.key for message in packet.messages.values()}
            done |= keys
            planned[project] |= keys
            share = shares.setdefault(name, Share(name))
            share.sessions += calls == before
            share.calls += 1
            share.bytes += len(prompt_text(packet).encode())
            share.projects = sorted({*share.projects, project})
            calls += 1
    report.plan = list(shares.values())
    return report

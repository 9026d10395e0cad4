"""`drain --dry-run`: builds the packets that a drain would send, and writes nothing."""

from collections import defaultdict

from hosts.errors import ScaError
from hosts.unread import unread_history
from pipeline.analysis.prepare import Preparer, prompt_text, waiting
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from runner.drain.loop import drain_terms
from runner.drain.queue import make_queue
from runner.drain.report import Report, Setback, Share
from runner.drain.selection import Selection
from runner.drain.state import load_state
from runner.routing import router_for
from runner.settings import Settings


def estimate(root: Root, settings: Settings, selection: Selection) -> Report:
    report, catalog = Report(dry_run=True), Catalog(root)
    preparer = Preparer(root, catalog, drain_terms(settings), selection.history)
    router = router_for(settings, selection.history)
    shares: dict[str, Share] = {}
    planned: dict[str, set[str]] = defaultdict(set)
    queue = make_queue(catalog, settings, selection, load_state(root), report)
    drafts = {draft.id: draft for draft in reversed(queue.discovered.drafts)}
    report.queued = len(queue.entries)
    calls = 0
    for entry in queue.entries:
        if calls >= settings.limit:
            report.stopped_by = "--limit"
            break
        try:
            route = router.route(entry)
            record = store.load(root, entry.id) if catalog.get(entry.id) else drafts[entry.id]
            session = preparer.read(record)
        except ScaError as error:
            report.skipped.append(Setback.of(entry.id, error))
            continue
        project = entry.project
        done, before = preparer.done(record) | planned[project], calls
        while calls < settings.limit and (said := waiting(session, done)):
            packet = preparer.packet(record, session, said)
            keys = {message.key for message in packet.messages.values()}
            done |= keys
            planned[project] |= keys
            share = shares.setdefault(
                route.destination, Share(route.agent.name, destination=route.destination)
            )
            share.sessions += calls == before
            share.calls += 1
            share.bytes += len(prompt_text(packet).encode())
            share.projects = sorted({*share.projects, project})
            calls += 1
    unread = unread_history({*settings.hosts, *selection.hosts(settings.hosts)})
    report.warnings += [each.notice for each in unread if selection.host in (None, each.host)]
    report.plan = list(shares.values())
    return report

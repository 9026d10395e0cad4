"""`--dry-run`: builds the packets that a drain or a recap would send, and writes nothing."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from hosts.command import whole_prompt
from hosts.errors import ScaError
from hosts.unread import unread_history
from pipeline.analysis.prepare import Preparer, prompt_text, waiting
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.records import FileState, Record
from pipeline.storage.root import Root
from runner.drain.loop import drain_terms
from runner.drain.queue import make_queue
from runner.drain.recap_queue import RecapPolicy, RecapQueue
from runner.drain.report import OlderHistory, Report, Setback, Share
from runner.drain.selection import Selection
from runner.drain.state import load_state
from runner.origins import RoutedOrigins
from runner.routing import Route, Router, router_for
from runner.settings import Settings
from skills import recap_instructions


@dataclass(frozen=True)
class _Call:
    route: Route
    project: str
    record_ids: set[str]
    prompt: str
    is_recap: bool = False


def _tokens(text: str) -> int:
    """A rough count: one for four ASCII characters, and one for each other character."""
    plain = len(text.encode("ascii", "ignore"))
    return round(plain / 4) + len(text) - plain


def _recap_calls(queue: RecapQueue) -> Iterator[_Call]:
    for entries in queue.projects():
        for route, backlog in queue.backlogs(entries):
            for batch in backlog.batches() if queue.is_worth_a_call(backlog) else ():
                packet = batch.packet
                prompt = whole_prompt(
                    recap_instructions(), packet.submission_schema, packet.prompt()
                )
                records = {each.record_id for each in batch.remarks.values()}
                yield _Call(route, batch.project, records, prompt, is_recap=True)


def _session_calls(
    preparer: Preparer,
    router: Router,
    queue: list[Entry],
    drafts: dict[str, Record],
    report: Report,
) -> Iterator[_Call]:
    planned: dict[str, set[str]] = defaultdict(set)
    for entry in queue:
        try:
            route = router.route(entry)
            record = drafts.get(entry.id) or store.load(preparer.root, entry.id)
            session = preparer.read(record)
        except ScaError as error:
            report.skipped.append(Setback.of(entry.id, error))
            continue
        done = preparer.done(record)
        while said := waiting(session, done | planned[entry.project]):
            packet = preparer.packet(record, session, said)
            planned[entry.project] |= {message.key for message in packet.messages.values()}
            yield _Call(route, entry.project, {entry.id}, prompt_text(packet))


def _first(calls: Iterator[_Call], limit: float) -> tuple[list[_Call], bool]:
    """Up to `limit` calls, and whether the limit left any out."""
    taken = list(islice(calls, None if limit == math.inf else int(limit)))
    return taken, next(calls, None) is not None


def _shares(calls: Iterable[_Call]) -> Iterator[Share]:
    by_destination: dict[str, list[_Call]] = defaultdict(list)
    for call in calls:
        by_destination[call.route.destination].append(call)
    for destination, own in by_destination.items():
        yield Share(
            agent=own[0].route.agent.name,
            projects=sorted({call.project for call in own}),
            sessions=len({record_id for call in own for record_id in call.record_ids}),
            calls=len(own),
            bytes=sum(len(call.prompt.encode()) for call in own),
            destination=destination,
            recaps=sum(call.is_recap for call in own),
            estimated_tokens=sum(_tokens(call.prompt) for call in own),
        )


def _older(files: list[FileState]) -> OlderHistory | None:
    if not files:
        return None
    days = (time.time() - min(file[2] for file in files) / 1e9) / 86400
    return OlderHistory(len(files), f"{math.ceil(days + 0.01)}d")


def estimate(
    root: Root, settings: Settings, selection: Selection, recap_only: bool = False
) -> Report:
    report, catalog, state = (
        Report(dry_run=True, recap_only=recap_only),
        Catalog(root),
        load_state(root),
    )
    router = router_for(root, settings, selection.history)
    origins = RoutedOrigins(settings, router)
    preparer = Preparer(root, catalog, drain_terms(settings), selection.history, origins)
    queue = make_queue(catalog, settings, selection, state, report)
    found = queue.discovered
    drafts = {draft.id: draft for draft in reversed(found.drafts) if not catalog.get(draft.id)}
    # A drain would first mark the outdated records stale, which has their files looked at again.
    entries = [
        replace(entry, status="stale") if entry.id in queue.outdated else entry
        for entry in (*selection.entries(catalog), *(found.entries[name] for name in drafts))
    ]
    policy = RecapPolicy.of(settings, selection, recap_only)
    recaps = RecapQueue(preparer, router, policy, entries, state.paused_recaps, drafts)
    calls, limited = _first(_recap_calls(recaps), policy.most_calls)
    if recap_only:
        report.skipped += recaps.skipped
    else:
        packets = _session_calls(preparer, router, queue.entries, drafts, report)
        more, limited = _first(packets, settings.limit)
        calls += more
    report.stopped_by = "--limit" if limited else None
    report.queued, report.older = len(queue.entries), _older(found.too_old)
    report.plan = list(_shares(calls))
    unread = unread_history({*settings.hosts, *selection.hosts(settings.hosts)})
    report.warnings += [each.notice for each in unread if selection.host in (None, each.host)]
    return report

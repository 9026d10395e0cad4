"""The drain: take the lock, discover, queue, analyse, recap, report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta

from hosts.base.errors import ScaError
from hosts.calling.process import stopping
from pipeline.analysis.prepare import LEASE, Preparer, Terms
from pipeline.base.model import now
from pipeline.decisions.lessons import gather, readable_rules
from pipeline.decisions.returned import returned_rules
from pipeline.sessions.exclusion import included
from pipeline.sessions.projects import remember_checkouts
from pipeline.sessions.register import mark_changed, register
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.recap_journal import finish_recap
from pipeline.storage.root import Root
from runner.base.homes import not_read
from runner.base.logs import log
from runner.base.settings import Settings
from runner.drain.analyst import Analyst
from runner.drain.queue import Queue, make_queue
from runner.drain.recaps import Recapper
from runner.drain.report import CameBack, Progress, Report
from runner.drain.selection import Selection, is_waiting
from runner.drain.state import State, load_state, save_state
from runner.drain.sweep import sweep
from runner.drain.turns import Turns
from runner.drain.upkeep import count_new_conduct, note_teammates_rules, prepare_guards
from runner.model.budget import Limit
from runner.model.loop import CallLoop
from runner.model.routing import Router
from runner.model.tally import Setback


def drain_terms(settings: Settings) -> Terms:
    ttl = max(LEASE, timedelta(seconds=2 * settings.timeout + 300))
    return Terms("drain", settings.max_bytes, settings.exclude, settings.rule_language, ttl, True)


@dataclass
class Drain:
    root: Root
    settings: Settings
    selection: Selection
    progress: Progress = lambda done, total: None
    report: Report = field(default_factory=Report)

    def run(self, finish: Callable[[State], None] = lambda state: None) -> None:
        """Run the drain. `finish` is called with its state before that is saved, under the lock."""
        report = self.report
        if report.dry_run:
            return self._price()
        with ExitStack() as held:
            try:
                held.enter_context(self.root.lock("drain", wait=0))
            except ScaError:
                report.busy = True
                return None
            finish_recap(self.root)
            started, state, catalog = now(), load_state(self.root), Catalog(self.root)
            queue = make_queue(catalog, self.settings, self.selection, state, report)
            self._register(catalog, queue, state)
            router = Router(self.root, self.settings, self.selection.history)
            held.callback(router.memory.save)
            stored = (catalog.get(entry.id) for entry in queue.entries)
            waiting = [each for each in stored if each and self.selection.takes(each)]
            note_teammates_rules(catalog, waiting)
            self._call(catalog, router, state, waiting)
            if waiting:
                count_new_conduct(catalog, self.settings, report)
            if not report.recap_only:
                state.last_run = started
                if self.selection.is_whole and not (report.agent_errors or stopping.is_set()):
                    state.last_whole_run = started
            self._close(catalog, state)
            finish(state)
            return save_state(self.root, state)

    def _price(self) -> None:
        """Plan the calls that a drain would make, and write nothing."""
        report, selection = self.report, self.selection
        state, catalog = load_state(self.root), Catalog(self.root)
        queue = make_queue(catalog, self.settings, selection, state, report)
        for draft in queue.discovered.drafts:
            if draft.id not in catalog:
                catalog.pretend(draft)
        # Mark changed records stale in memory, as a real drain would, so their files are reread.
        for entry in filter(None, map(catalog.get, queue.outdated)):
            entry.status = "stale"
        router = Router(self.root, self.settings, selection.history)
        self._call(catalog, router, state, queue.entries)
        report.agent_errors.clear()
        report.queued = len(queue.entries)
        unread = not_read(self.settings, selection.host)
        report.warnings += [notice for host, notice in unread if selection.host in (None, host)]

    def _register(self, catalog: Catalog, queue: Queue, state: State) -> None:
        """Give each new session a record, and bring the outdated records up to date."""
        for draft in queue.discovered.drafts:
            if stopping.is_set():
                return
            try:
                self.report.registered += register(self.root, draft)[1]
            except ScaError as error:
                self.report.skipped.append(Setback.of(draft.id, error))
            else:
                catalog.update(draft.id)
        if self.selection.discovers and self.selection.workspace is None:
            state.discovered_until |= queue.discovered.until
            save_state(self.root, state)
        for record_id in queue.outdated:
            try:
                mark_changed(self.root, record_id)
            except ScaError as error:
                # A queued record's error is reported later, when it is analysed.
                if (entry := catalog.get(record_id)) and not self.selection.takes(entry):
                    self.report.skipped.append(Setback.of(record_id, error))
            catalog.update(record_id)

    def _call(self, catalog: Catalog, router: Router, state: State, queue: list[Entry]) -> None:
        settings, report = self.settings, self.report
        loop = CallLoop(self.root, settings, router, report)
        preparer = Preparer(catalog, drain_terms(settings), router.history, router)
        recapper = Recapper(preparer, loop, report, settings, self.selection, state.paused_recaps)
        limit = Limit(settings.limit)
        if queue and not report.recap_only:
            self._analyse(Analyst(recapper, limit, queue), queue)
        recapper.run(self.progress if report.recap_only else lambda done, total: None)
        if not (report.recap_only or self.selection.record_ids):
            prepare_guards(catalog, settings, loop, limit, report)

    def _analyse(self, analyst: Analyst, queue: list[Entry]) -> None:
        """Analyse the queue. Projects run in parallel, and each one's records run in order.

        That way each record is shown the lessons of those before it.
        """
        jobs, turns = 1 if self.report.dry_run else self.settings.jobs, Turns(queue)

        def work() -> None:
            entry = None
            while entry := turns.next(after=entry):
                analyst.analyse(entry)
                self.progress(turns.done + 1, len(queue))

        self.progress(0, len(queue))
        with ThreadPoolExecutor(jobs) as pool:
            for job in [pool.submit(work) for _ in range(jobs)]:
                job.result()
        analyst.settle_unexplained()

    def _close(self, catalog: Catalog, state: State) -> None:
        report = self.report
        waiting = filter(is_waiting, self.selection.entries(catalog))
        report.queued = len(included(catalog, waiting, self.settings.exclude))
        # Clear the stored failure of each agent that answered, or of all if the queue is empty.
        idle = self.selection.is_whole and not report.queued
        for agent in list(state.agent_failures) if idle else report.answered:
            state.agent_failures.pop(agent, None)
        for agent, error in report.agent_errors.items():
            state.agent_failures[agent] = error.code, error.message, error.next_step
        if report.repeats:
            lessons = gather(catalog.entries(), readable_rules(Catalog(self.root))).values()
            report.returned = list(map(CameBack.of, returned_rules(lessons)))
        remember_checkouts(catalog)
        catalog.save()
        sweep(catalog)
        counts = {"registered": report.registered, "completed": report.completed}
        log.info("drained", **counts, queued=report.queued, failed=len(report.failed))

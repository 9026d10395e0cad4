"""The drain: take the lock, discover, queue, recap, analyse, report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta

from hosts.errors import ScaError
from hosts.process import stopping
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
from runner.drain.analyst import Analyst
from runner.drain.budget import Budget
from runner.drain.queue import Queue, make_queue
from runner.drain.recap_queue import RecapPolicy, RecapQueue
from runner.drain.recapper import Recapper
from runner.drain.report import CameBack, Progress, Report, Setback
from runner.drain.selection import Selection, is_waiting
from runner.drain.state import State, load_state, save_state
from runner.drain.sweep import sweep
from runner.drain.turns import Turns
from runner.logs import log
from runner.origins import RoutedOrigins
from runner.routing import Router, router_for
from runner.settings import Settings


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
    recap_only: bool = False
    """For `sca recap`: recap every project in the window, and send no session packet."""

    def run(self, finish: Callable[[State], None] = lambda state: None) -> None:
        """`finish` may add to the state while the lock is still held."""
        with ExitStack() as held:
            try:
                held.enter_context(self.root.lock("drain", wait=0))
            except ScaError:
                self.report.busy = True
                return
            finish_recap(self.root)
            self.report.recap_only = self.recap_only
            started, state, catalog = now(), load_state(self.root), Catalog(self.root)
            queue = make_queue(catalog, self.settings, self.selection, state, self.report)
            self._register(catalog, queue, state)
            router = router_for(self.root, self.settings, self.selection.history)
            held.callback(router.memory.save)
            analyst = self._analyst(catalog, router)
            self._recap(analyst, state)
            if not self.recap_only:
                stored = (catalog.get(entry.id) for entry in queue.entries)
                self._analyse(analyst, [e for e in stored if e and self.selection.takes(e)])
                state.last_run = started
                if self.selection.is_whole and not (self.report.agent_errors or stopping.is_set()):
                    state.last_whole_run = started
            self._close(catalog, state)
            finish(state)
            save_state(self.root, state)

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
                # A record that is waiting is reported when its turn comes.
                if (entry := catalog.get(record_id)) and not self.selection.takes(entry):
                    self.report.skipped.append(Setback.of(record_id, error))
            catalog.update(record_id)

    def _analyst(self, catalog: Catalog, router: Router) -> Analyst:
        settings, history = self.settings, self.selection.history
        origins = RoutedOrigins(settings, router)
        preparer = Preparer(self.root, catalog, drain_terms(settings), history, origins)
        budget = Budget(settings, self.report)
        return Analyst(preparer, router, settings.timeout, budget, self.report)

    def _recap(self, analyst: Analyst, state: State) -> None:
        """Recaps come first, so that the session packets list their lessons."""
        policy = RecapPolicy.of(self.settings, self.selection, self.recap_only)
        entries = self.selection.entries(analyst.preparer.catalog)
        queue = RecapQueue(analyst.preparer, analyst.router, policy, entries, state.paused_recaps)
        recapper = Recapper(queue, analyst.caller, self.progress)
        recapper.run()
        if self.recap_only:
            self.report.failed += recapper.failures
            self.report.skipped += queue.skipped
            self.report.stopped_by = self.report.stopped_by or recapper.stopped_by
        else:
            # The session packets will meet the same sessions, and report those that are skipped.
            again = "`sca recap` tries it again."
            self.report.warnings += [f"{each.reason} {again}" for each in recapper.failures]

    def _analyse(self, analyst: Analyst, queue: list[Entry]) -> None:
        """Projects run side by side. A project's records go in turn, to share its lessons."""
        if not queue:
            return
        settings = self.settings
        turns = Turns(queue)

        def work() -> None:
            entry = None
            while entry := turns.next(after=entry):
                analyst.analyse(entry)
                self.progress(turns.done + 1, len(queue))

        self.progress(0, len(queue))
        with ThreadPoolExecutor(settings.jobs) as pool:
            for job in [pool.submit(work) for _ in range(settings.jobs)]:
                job.result()
        analyst.settle_unexplained()

    def _close(self, catalog: Catalog, state: State) -> None:
        report = self.report
        waiting = filter(is_waiting, self.selection.entries(catalog))
        report.queued = len(included(catalog, waiting, self.settings.exclude))
        # With nothing left to do, no agent's failure is in anyone's way.
        idle = self.selection.is_whole and not report.queued
        for agent in list(state.agent_failures) if idle else report.answered:
            state.agent_failures.pop(agent, None)
        for agent, error in report.agent_errors.items():
            state.agent_failures[agent] = error.code, error.message, error.next_step
        if report.repeats:
            lessons = gather(catalog.entries(), readable_rules(self.root)).values()
            report.returned = list(map(CameBack.of, returned_rules(lessons)))
        remember_checkouts(catalog)
        catalog.save()
        sweep(catalog)
        counts = {"registered": report.registered, "completed": report.completed}
        log.info("drained", **counts, queued=report.queued, failed=len(report.failed))

"""Sends the recaps that are waiting, and reports what came of them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from hosts.errors import ScaError
from pipeline.analysis.recap.ingest import RecapResult, ingest_recap, mark_caught_up
from pipeline.analysis.recap.packet import Batch
from pipeline.base.model import now
from pipeline.sessions.register import note_held_with
from pipeline.storage.entries import Entry
from runner.agents import call_folder
from runner.drain.caller import Attempt, Blame, Caller, Task
from runner.drain.recap_queue import RecapQueue, failure_key
from runner.drain.report import Found, Progress, Setback
from runner.logs import log
from runner.routing import Route
from skills import recap_instructions

_PAUSE_AFTER_FAILURE = timedelta(days=7)


@dataclass
class Recapper:
    queue: RecapQueue
    caller: Caller
    progress: Progress
    failures: list[Setback] = field(default_factory=list)
    stopped_by: str | None = None
    _started: int = 0
    _projects_done: int = 0

    def run(self) -> None:
        projects = self.queue.projects()
        recap = partial(self._recap_project, total=len(projects))
        # The most active project goes alone: if the agent is broken, only one call finds that out.
        for waiting in projects[:1]:
            self.progress(0, len(projects))
            recap(waiting)
        with ThreadPoolExecutor(self.queue.policy.jobs) as pool:
            list(pool.map(recap, projects[1:]))

    def _recap_project(self, waiting: list[Entry], total: int) -> None:
        """Its calls go in turn, so that each lists the lessons of those before it."""
        project, catalog = waiting[0].project, self.queue.preparer.catalog
        try:
            for route, backlog in self.queue.backlogs(waiting) if self._has_room() else ():
                for record_id, stamp in backlog.caught_up.items():
                    with suppress(ScaError):
                        mark_caught_up(catalog, record_id, stamp)
                if self.queue.is_worth_a_call(backlog):
                    for batch in backlog.batches():
                        if not (self._reserve_call(route) and self._send(route, batch)):
                            break
        except ScaError as error:
            self._report_failure(project, error)
        self._projects_done += 1
        self.progress(self._projects_done, total)

    def _has_room(self) -> bool:
        if self._started >= self.queue.policy.most_calls:
            self.stopped_by = "--limit"
            return False
        return self.caller.budget.allows_call()

    def _reserve_call(self, route: Route) -> bool:
        with self.caller.budget.lock:
            allowed = self._has_room() and not self.caller.budget.why_stopped(route.agent.name)
            self._started += allowed
            return allowed

    def _send(self, route: Route, batch: Batch) -> bool:
        """Return True if the answer was committed."""
        packet, attempt = batch.packet, Attempt(route.agent)
        accept = partial(ingest_recap, self.queue.preparer.catalog, batch)
        key = failure_key(route, batch.project)
        try:
            for record_id in {each.record_id for each in batch.remarks.values()}:
                note_held_with(self.caller.root, record_id, route.held_with)
            with call_folder(self.caller.root) as folder:
                path = folder / "packet.json"
                path.write_text(packet.model_dump_json(), "utf-8")
                task = Task(
                    recap_instructions(), packet.submission_schema, packet.prompt(), path, accept
                )
                result = self.caller.complete(task, attempt)
        except Exception as raised:  # One bad recap never stops a drain.
            error, blame = self.caller.blame(raised, attempt)
            log.warning("recap_failed", run=packet.run_id, code=error.code)
            if blame in (Blame.TASK, Blame.UNKNOWN):
                self.queue.paused[key] = now() + _PAUSE_AFTER_FAILURE
            if blame is not Blame.AGENT:
                self._report_failure(batch.project, error)
            return False
        finally:
            with self.caller.budget.lock:
                self.caller.report.recaps += attempt.calls
        self.queue.paused.pop(key, None)
        log.info("recapped", run=packet.run_id, tokens=attempt.usage.tokens)
        self._report_result(batch, result)
        return True

    def _report_result(self, batch: Batch, result: RecapResult) -> None:
        report = self.caller.report
        with self.caller.budget.lock:
            report.repeats += result.repeats
            report.new_lessons += len(result.new_lessons)
            for each in result.new_lessons:
                report.add(Found.of(each.record_id, each.candidate_id, each.title, each.sessions))
            if batch.lessons.omitted:
                report.warn_of_overflow(batch.project)

    def _report_failure(self, project: str, error: ScaError) -> None:
        reason = f"The recap of {project} failed. {error.message}"
        self.failures.append(Setback(None, error.code, reason, error.next_step))

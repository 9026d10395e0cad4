"""Takes one record through prepare, the model call and ingest, and reports what came of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from hosts.agent import Agent, CallFailed, Usage
from hosts.errors import ScaError, classify
from pipeline.analysis import attempts
from pipeline.analysis.ingest import Ingested, ingest
from pipeline.analysis.prepare import Prepared, Preparer
from pipeline.sessions.register import note_held_with
from pipeline.storage.entries import Entry
from pipeline.storage.root import Root
from runner.drain.budget import Budget
from runner.drain.caller import Attempt, Blame, Caller, Task
from runner.drain.report import Found, Report, Setback
from runner.logs import log
from runner.routing import Router
from skills import instructions


def session_task(root: Root, prepared: Prepared) -> Task[Ingested]:
    packet = prepared.packet
    accept = partial(ingest, root, packet.record_id, packet.run_id)
    return Task(
        instructions(), packet.submission_schema, packet.prompt(), prepared.packet_path, accept
    )


class Analyst:
    def __init__(
        self,
        preparer: Preparer,
        agents: Router | Mapping[str, Agent],
        timeout: float,
        budget: Budget,
        report: Report,
    ) -> None:
        self.preparer = preparer
        self.router = agents if isinstance(agents, Router) else Router(agents)
        self.budget = budget
        self.report = report
        self.caller = Caller(preparer.root, timeout, budget, report)
        self._unexplained: list[tuple[str, ScaError, Attempt]] = []

    def analyse(self, entry: Entry) -> None:
        """Send a record's packets in turn, for as long as the budget lasts."""
        if self.report.stopped_by:
            return  # Routing reads the transcript, which is wasted if no call can follow.
        try:
            route = self.router.route(entry)
            if route.held_with and route.held_with != entry.held_with:
                note_held_with(self.preparer.root, entry.id, route.held_with)
        except (ScaError, OSError) as error:
            if isinstance(error, CallFailed):
                self.report.agent_errors.setdefault(entry.host, error)
            self.report.skipped.append(Setback.of(entry.id, classify(error)))
            return
        agent = route.agent
        if stopped := self.budget.why_stopped(agent.name):
            self.report.skipped.append(Setback.of(entry.id, stopped))
            return
        more, tried = True, False
        while more and not self.budget.why_stopped(agent.name) and self.budget.take_packet():
            more, tried = self._send_packet(entry.id, Attempt(agent)), True
        if tried:
            self.preparer.catalog.update(entry.id)

    def _send_packet(self, record_id: str, attempt: Attempt) -> bool:
        """Analyse the record's next packet. Return True if that worked and messages are left."""
        run_id = result = None
        try:
            if prepared := self._prepare(record_id):
                run_id = prepared.packet.run_id
                result = self.caller.complete(session_task(self.preparer.root, prepared), attempt)
        except Exception as error:  # One bad record never stops a drain.
            self._report_failure(record_id, run_id, attempt, error)
            return False
        more = result is not None and result.record.header.analysis_status == "pending"
        with self.budget.lock:
            self.report.completed += not more
            if prepared and result:
                self._report_result(prepared, result)
        tokens = attempt.usage.tokens
        log.info("analysed", record=record_id[:12], run=run_id, tokens=tokens, more=more)
        return more

    def _prepare(self, record_id: str) -> Prepared | None:
        prepared = None
        try:
            prepared = self.preparer.prepare(record_id)
        finally:
            self.budget.settle_packet(used=prepared is not None)
        return prepared

    def _report_result(self, prepared: Prepared, result: Ingested) -> None:
        report, record = self.report, result.record
        earlier = (each for each in record.candidates if each.run_id != result.run_id)
        # A recap may have counted a message for its lesson already.
        counted = {(each.lesson_id, source.key) for each in earlier for source in each.sources}
        for each in result.candidates:
            if not each.repeat:
                report.add(Found.of(record.id, each.id, each.wording.title))
            elif any((each.lesson_id, source.key) not in counted for source in each.sources):
                report.repeats += 1
        if prepared.packet.known_lessons_omitted:
            report.warn_of_overflow(self.preparer.catalog.entry_for(record).project)

    def _report_failure(
        self, record_id: str, run_id: str | None, attempt: Attempt, raised: Exception
    ) -> None:
        """Give the lease back, and count an attempt only if the record is to blame."""
        error, blame = self.caller.blame(raised, attempt)
        log.warning("setback", record=record_id[:12], run=run_id, code=error.code)
        if blame in (Blame.TASK, Blame.UNKNOWN) and attempt.calls:
            self.budget.note(attempt.agent.name, succeeded=False)
        if blame is Blame.TASK:
            self._charge(record_id, run_id, error, attempt.usage)
            return
        if run_id:
            with _lease_may_stay(record_id):
                attempts.release(self.preparer.root, record_id, run_id, error.code, attempt.usage)
        if blame is Blame.UNKNOWN:
            self._unexplained.append((record_id, error, attempt))
        else:
            self.report.skipped.append(Setback.of(record_id, error))

    def settle_unexplained(self) -> None:
        """Charge the records that got no answer, but only if their agent works for others."""
        for record_id, error, attempt in self._unexplained:
            working = self.caller.is_working(attempt)
            if working:
                self._charge(record_id, None, error, Usage())
                self.preparer.catalog.update(record_id)
                continue
            error.next_step += " No attempt was counted."
            # An agent's failure is retried every hour, and a call that times out may cost quota.
            if working is None or error.code == "agent_timeout":
                self.report.failed.append(Setback.of(record_id, error))
            else:
                self.report.agent_errors.setdefault(attempt.agent.name, error)
                self.report.skipped.append(Setback.of(record_id, error))

    def _charge(self, record_id: str, run_id: str | None, error: ScaError, usage: Usage) -> None:
        status = None
        with _lease_may_stay(record_id):
            status = attempts.charge(self.preparer.root, record_id, run_id, error, usage)
        self.report.failed.append(
            replace(Setback.of(record_id, error), given_up=status == "failed")
        )


@contextmanager
def _lease_may_stay(record_id: str) -> Iterator[None]:
    """If a record cannot be written now, its lease stays, and the next drain takes it over."""
    try:
        yield
    except (ScaError, OSError) as error:
        log.warning("lease_kept", record=record_id[:12], code=classify(error).code)

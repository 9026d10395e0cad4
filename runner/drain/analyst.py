"""Takes each queued record through prepare, the model call and ingest, and reports the result."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import cast

from hosts.base.agent import Usage
from hosts.base.errors import ScaError, classify
from pipeline.analysis import attempts
from pipeline.analysis.ingest import Ingested, ingest
from pipeline.analysis.packet import Packet
from pipeline.analysis.prepare import Preparer
from pipeline.storage.entries import Entry
from runner.base.logs import log
from runner.drain.report import Found, Report
from runner.model.budget import Limit
from runner.model.call import Blame, Call, Outcome
from runner.model.loop import CallLoop
from runner.model.tally import Setback


class Analyst:
    def __init__(self, preparer: Preparer, loop: CallLoop, report: Report, limit: Limit) -> None:
        self._preparer = preparer
        self._root = preparer.catalog.root
        self._loop = loop
        self._report = report
        self._limit = limit
        self._unexplained: list[tuple[str, ScaError, Outcome[Ingested]]] = []
        self._priced: dict[str, set[str]] = defaultdict(set)
        """In a dry run, the keys of each project's messages that a planned call holds."""

    def analyse(self, entry: Entry) -> None:
        """Send a record's packets in turn, for as long as the budget lasts."""
        report = self._report
        if report.stopped_by:
            return  # Routing reads the transcript, which is wasted if no call can follow.
        for route, _ in self._loop.routes([entry], report.skipped):
            if stopped := self._loop.budget.why_stopped(route.agent.name):
                report.skipped.append(Setback.of(entry.id, stopped))
                return
            for outcome in self._loop.run(route, repeat(partial(self._plan, entry)), self._limit):
                if not self._take(entry, outcome):
                    break
            if not report.dry_run:
                self._preparer.catalog.update(entry.id)

    def _plan(self, entry: Entry) -> Call[Ingested] | None:
        if self._report.dry_run:
            packet, path = self._preparer.preview(entry.id, self._priced[entry.project]), None
        else:
            prepared = self._preparer.prepare(entry.id)
            packet, path = (prepared.packet, prepared.packet_path) if prepared else (None, None)
        if packet is None:
            return None
        accept = partial(ingest, self._root, entry.id, packet.run_id)
        return Call(packet, accept, entry.project, [entry.id], path)

    def _take(self, entry: Entry, outcome: Outcome[Ingested]) -> bool:
        """Report what came of a call. Return whether the record has messages left to send."""
        packet = cast(Packet, outcome.call.question) if outcome.call else None
        run_id, report = packet.run_id if packet else None, self._report
        if outcome.error:
            self._report_failure(entry.id, run_id, outcome.error, outcome)
            return False
        more = packet is not None and packet.coverage == "partial"
        if not report.dry_run:
            with self._loop.budget.lock:
                report.completed += not more
                if outcome.result:
                    self._report_result(outcome.result)
                if packet and packet.known_lessons_omitted:
                    report.warn_of_overflow(entry.project)
            tokens = outcome.usage.tokens
            log.info("analysed", record=entry.id[:12], run=run_id, tokens=tokens, more=more)
        return more

    def _report_result(self, result: Ingested) -> None:
        earlier = (each for each in result.record.candidates if each.run_id != result.run_id)
        # A recap may have counted a message for its lesson already.
        counted = {(each.lesson_id, source.key) for each in earlier for source in each.sources}
        for each in result.candidates:
            if not each.repeat:
                self._report.add(Found.of(result.record.id, each.id, each.wording.title))
            elif any((each.lesson_id, source.key) not in counted for source in each.sources):
                self._report.repeats += 1

    def _report_failure(
        self, record_id: str, run_id: str | None, error: ScaError, outcome: Outcome[Ingested]
    ) -> None:
        """Give the lease back, and count an attempt only if the record is to blame."""
        log.warning("setback", record=record_id[:12], run=run_id, code=error.code)
        if outcome.blame in (Blame.CALL, Blame.UNKNOWN) and outcome.requests:
            self._loop.budget.note(outcome.agent.name, succeeded=False)
        if outcome.blame is Blame.CALL and not self._report.dry_run:
            self._charge(record_id, run_id, error, outcome.usage)
            return
        if run_id:
            with _lease_may_stay(record_id):
                attempts.release(self._root, record_id, run_id, error.code, outcome.usage)
        if outcome.blame is Blame.UNKNOWN:
            self._unexplained.append((record_id, error, outcome))
        else:
            self._report.skipped.append(Setback.of(record_id, error))

    def settle_unexplained(self) -> None:
        """Count an attempt for each record that got no answer, if its agent works for others."""
        for record_id, error, outcome in self._unexplained:
            working = self._loop.is_working(outcome)
            if working:
                self._charge(record_id, None, error, Usage())
                self._preparer.catalog.update(record_id)
                continue
            error.next_step += " No attempt was counted."
            # Report this as the record's failure. As the agent's, it would be retried every hour,
            # and each timeout may cost quota.
            if working is None or error.code == "agent_timeout":
                self._report.failed.append(Setback.of(record_id, error))
            else:
                self._report.agent_errors.setdefault(outcome.agent.name, error)
                self._report.skipped.append(Setback.of(record_id, error))

    def _charge(self, record_id: str, run_id: str | None, error: ScaError, usage: Usage) -> None:
        status = None
        with _lease_may_stay(record_id):
            status = attempts.charge(self._root, record_id, run_id, error, usage)
        setback = replace(Setback.of(record_id, error), given_up=status == "failed")
        self._report.failed.append(setback)


@contextmanager
def _lease_may_stay(record_id: str) -> Iterator[None]:
    """Log a failure to write a record. Its lease then stays, until the next drain takes it over."""
    try:
        yield
    except (ScaError, OSError) as error:
        log.warning("lease_kept", record=record_id[:12], code=classify(error).code)

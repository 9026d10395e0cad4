"""Takes each queued record through prepare, the model call and ingest, and reports the result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, repeat

from hosts.base.agent import Usage
from hosts.base.errors import ScaError, classify
from pipeline.analysis import attempts
from pipeline.analysis.ingest import Ingested, ingest
from pipeline.analysis.packet import Packet, packet_path
from pipeline.analysis.prepare import NoRoom
from pipeline.analysis.recap.packet import Batch
from pipeline.analysis.shared import Answered, ingest_shared, shared_packet
from pipeline.storage.entries import Entry
from runner.base.logs import log
from runner.drain.recaps import Recapper
from runner.drain.report import Found
from runner.model.budget import Limit
from runner.model.call import Blame, Call, Outcome
from runner.model.routing import Route
from runner.model.tally import Setback

_SHARED_SESSIONS = 20
_NOT_COUNTED = " No attempt was counted."


@dataclass
class _Load:
    """The contents of one model call: one packet per session, and optionally a recap batch."""

    packets: list[Packet] = field(default_factory=list)
    companions: list[Entry] = field(default_factory=list)
    """The other records that share the call, one for each of `packets[1:]`."""
    batch: Batch | None = None


class Analyst:
    def __init__(self, recapper: Recapper, limit: Limit, queue: Sequence[Entry]) -> None:
        self._recapper = recapper
        self._preparer = recapper.preparer
        self._root = self._preparer.catalog.root
        self._loop = recapper.loop
        self._report = recapper.report
        self._limit = limit
        self._unsent: dict[str, dict[str, Entry]] = defaultdict(dict)
        """By project and id, the queued records not yet processed, alone or in a shared call."""
        for entry in queue:
            self._unsent[entry.project][entry.id] = entry
        self._alone = {entry.id for entry in queue if entry.attempts}
        """Ids of records that may have made a call fail. Each is sent alone, to spare others."""
        self._unexplained: list[tuple[str, ScaError, Outcome[Answered]]] = []
        self._priced: dict[str, set[str]] = defaultdict(set)
        """In a dry run, by project: the keys of the messages already included in a planned call."""

    def analyse(self, entry: Entry) -> None:
        """Send a record's packets in turn, for as long as the budget lasts."""
        report = self._report
        # Routing reads the transcript, which is wasted if no call can follow.
        if not self._unsent[entry.project].pop(entry.id, None) or report.stopped_by:
            return
        for route, _ in self._loop.routes([entry], report.skipped):
            if stopped := self._loop.budget.why_stopped(route.agent.name):
                report.skipped.append(Setback.of(entry.id, stopped))
                return
            load = _Load()
            planners = repeat(partial(self._plan, entry, route, load))
            for outcome in self._loop.run(route, planners, self._limit):
                if load.companions and outcome.blame in (Blame.CALL, Blame.UNKNOWN):
                    self._split(entry, route, load, outcome)
                    self.analyse(entry)
                elif not self._take(entry, route, load, outcome):
                    break

    def _split(self, entry: Entry, route: Route, load: _Load, outcome: Outcome[Answered]) -> None:
        """Requeue each session of a failed shared call to be sent alone.

        No attempt is counted yet, because it is not known which session caused the failure.
        """
        code, usage = outcome.error.code if outcome.error else "", outcome.usage
        log.warning("shared_call_failed", code=code)
        for each, packet in zip((entry, *load.companions), load.packets, strict=True):
            with _lease_may_stay(each.id):
                attempts.release(self._root, each.id, packet.run_id, code, usage)
            self._preparer.catalog.update(each.id)
            self._unsent[each.project][each.id], usage = each, Usage()
            self._alone.add(each.id)
        for _ in load.companions:
            self._limit.give_back()
        self._recapper.took(route, entry.project, None)

    def _packet(self, entry: Entry, beside: Sequence[Packet] = ()) -> Packet | None:
        if self._report.dry_run:
            return self._preparer.preview(entry.id, self._priced[entry.project], beside)
        prepared = self._preparer.prepare(entry.id, beside)
        return prepared.packet if prepared else None

    def _add_companions(self, project: str, route: Route, load: _Load) -> None:
        """Add more of the project's sessions to the call while they fit. Each uses up --limit."""
        unsent, packets = self._unsent[project], load.packets
        for entry in list(islice(unsent.values(), _SHARED_SESSIONS - 1)):
            routes = [each.destination for each, _ in self._loop.routes([entry], [])]
            if routes != [route.destination] or entry.id in self._alone:
                continue
            if not self._limit.take():
                return
            try:
                packet = self._packet(entry, packets)
            except (NoRoom, ScaError, OSError):
                # The record stays queued. Any failure is reported when it is processed itself.
                self._limit.give_back()
                return
            if packet:
                packets.append(packet)
                load.companions.append(unsent.pop(entry.id))
            else:
                self._limit.give_back()

    def _plan(self, entry: Entry, route: Route, load: _Load) -> Call[Answered] | None:
        load.packets, load.companions, load.batch = [], [], None
        if (packet := self._packet(entry)) is None:
            return None
        packets = load.packets = [packet]
        if self._recapper.is_on and entry.id not in self._alone:
            if packet.coverage == "full":
                self._add_companions(entry.project, route, load)
            load.batch = self._recapper.batch_beside(route, entry.project, packets)
        if not (packets[1:] or load.batch):
            path = (
                None if self._report.dry_run else packet_path(self._root, entry.id, packet.run_id)
            )
            return Call(packet, partial(self._ingest, packet), entry.project, [entry.id], path)
        shared, batch = shared_packet(packets, load.batch), load.batch
        accept = partial(ingest_shared, self._preparer.catalog, shared, packets, batch)
        record_ids = list(batch.labels) if batch else [each.record_id for each in packets]
        return Call(shared, accept, entry.project, record_ids)

    def _ingest(self, packet: Packet, data: bytes, usage: Usage) -> Answered:
        return Answered([ingest(self._root, packet.record_id, packet.run_id, data, usage)])

    def _take(self, entry: Entry, route: Route, load: _Load, outcome: Outcome[Answered]) -> bool:
        """Report a call's outcome. Return whether the record has messages left to send."""
        report, packets, answered = self._report, load.packets, outcome.result or Answered()
        runs: dict[str, str | None] = {each.record_id: each.run_id for each in packets}
        more = bool(packets) and packets[0].coverage == "partial"
        if outcome.error:
            self._report_failure(runs or {entry.id: None}, outcome.error, outcome)
        elif report.dry_run:
            return more
        with self._loop.budget.lock:
            report.skipped += (Setback.of(*each) for each in answered.lost.items())
            report.completed += not (outcome.error or packets)
            for result in answered.sessions:
                report.completed += not more
                self._report_result(result)
            if load.batch:
                report.recaps += outcome.requests
                self._recapper.took(route, entry.project, answered.recap)
            if packets and packets[0].known_lessons_omitted:
                report.warn_of_overflow(entry.project)
        for record_id in () if report.dry_run else runs or [entry.id]:
            self._preparer.catalog.update(record_id)
        if outcome.error or answered.lost:
            return False
        run_id, tokens = runs.get(entry.id), outcome.usage.tokens
        log.info("analysed", record=entry.id[:12], run=run_id, tokens=tokens, more=more)
        return more

    def _report_result(self, result: Ingested) -> None:
        earlier = (each for each in result.record.candidates if each.run_id != result.run_id)
        # Do not count a repeat twice: a recap may already have linked the message to its lesson.
        counted = {(each.lesson_id, source.key) for each in earlier for source in each.sources}
        for each in result.candidates:
            if not each.repeat:
                self._report.add(Found.of(result.record.id, each.id, each.wording.title))
            elif any((each.lesson_id, source.key) not in counted for source in each.sources):
                self._report.repeats += 1

    def _report_failure(
        self, runs: Mapping[str, str | None], error: ScaError, outcome: Outcome[Answered]
    ) -> None:
        """Release each record's lease. Count a failed attempt only if the content was at fault."""
        if outcome.blame in (Blame.CALL, Blame.UNKNOWN) and outcome.requests:
            self._loop.budget.note(outcome.agent.name, succeeded=False)
        for number, (record_id, run_id) in enumerate(runs.items()):
            log.warning("setback", record=record_id[:12], run=run_id, code=error.code)
            usage = Usage() if number else outcome.usage
            if outcome.blame is Blame.CALL and not self._report.dry_run:
                self._charge(record_id, run_id, error, usage)
                continue
            if run_id and not self._report.dry_run:
                with _lease_may_stay(record_id):
                    attempts.release(self._root, record_id, run_id, error.code, usage)
            if outcome.blame is Blame.UNKNOWN:
                self._unexplained.append((record_id, error, outcome))
            else:
                self._report.skipped.append(Setback.of(record_id, error))

    def settle_unexplained(self) -> None:
        """Decide whether the record or the agent caused each call that got no answer.

        If the agent has answered another call since, the record gets a failed attempt.
        """
        for record_id, error, outcome in self._unexplained:
            working = self._loop.is_working(outcome)
            if working:
                self._charge(record_id, None, error, Usage())
                self._preparer.catalog.update(record_id)
                continue
            error.next_step = error.next_step.removesuffix(_NOT_COUNTED) + _NOT_COUNTED
            # Report this as the record's failure. An agent failure would make the scheduler retry
            # the drain every hour, and each timeout may cost quota.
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
    """Log and suppress a failed write to a record. The next drain takes over its lease."""
    try:
        yield
    except (ScaError, OSError) as error:
        log.warning("lease_kept", record=record_id[:12], code=classify(error).code)

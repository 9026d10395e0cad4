"""Takes one record through prepare, the model call and ingest, and books what came of it."""

import json
from dataclasses import asdict, dataclass, replace

from hosts.agent import Agent, AgentCall, CallFailed, Usage, inert_json, unfenced
from hosts.errors import ScaError, classify
from hosts.failures import failure
from hosts.process import stopping
from pipeline.analysis import attempts
from pipeline.analysis.checks import Refused
from pipeline.analysis.ingest import Ingested, ingest
from pipeline.analysis.prepare import Prepared, Preparer
from pipeline.base.secrets import mask
from pipeline.storage.entries import Entry
from pipeline.storage.submission import MAX_BYTES
from runner.agents import call_folder
from runner.drain.budget import Budget
from runner.drain.report import Found, Report, Setback
from runner.logs import log
from skills import instructions

_NOBODYS_FAULT = frozenset(
    {"lease_active", "lease_expired", "packet_mismatch", "excluded", "busy", "record_not_found"}
    | {"record_damaged", "commit_unverified", "schema_foreign", "schema_newer"}
)
"""Another process or the user stepped in. The record is skipped, and costs no attempt."""
_MAX_FAULTS = 30


@dataclass
class _Run:
    """One packet's calls."""

    entry: Entry
    agent: Agent
    id: str | None = None
    usage: Usage = Usage()  # noqa: RUF009
    called: bool = False


def repair_prompt(prompt: str, answer: str, refusal: Refused) -> str:
    faults = inert_json([asdict(fault) for fault in refusal.faults[:_MAX_FAULTS]])
    shown = inert_json(json.loads(answer)) if len(answer.encode()) <= MAX_BYTES else "(too long)"
    return (
        f"{prompt}\n## Your answer was refused\n\n{shown}\n\nIts faults:\n\n{faults}\n\n"
        "Give the whole answer again, with these faults mended.\n"
    )


@dataclass
class Analyst:
    preparer: Preparer
    agents: dict[str, Agent]
    timeout: float
    budget: Budget
    report: Report

    def analyse(self, entry: Entry) -> None:
        """Send a record's packets in turn, for as long as the budget lasts."""
        agent = self.agents.get(entry.host) or next(iter(self.agents.values()))
        if stopped := self.budget.why_stopped(agent.name):
            self.report.skipped.append(Setback.of(entry.id, stopped))
            return
        more, run = True, None
        while more and not self.budget.why_stopped(agent.name) and self.budget.take_packet():
            run = _Run(entry, agent)
            try:
                more = self._one_packet(run)
            except Exception as error:  # One bad record never stops a drain.
                self._setback(run, classify(error))
                more = False
        if run:
            self.preparer.catalog.update(entry.id)

    def _one_packet(self, run: _Run) -> bool:
        """True if the record has messages left."""
        prepared = result = None
        try:
            prepared = self.preparer.prepare(run.entry.id)
        finally:
            self.budget.settle_packet(used=prepared is not None)
        if prepared:
            run.id = prepared.packet.run_id
            result = self._answer(run, prepared)
            self.budget.note(run.agent.name, succeeded=True)
        more = result is not None and result.record.header.analysis_status == "pending"
        with self.budget.lock:
            self.report.completed += not more
            if prepared and result:
                self._book(prepared, result)
        log.info(
            "analysed", record=run.entry.id[:12], run=run.id, tokens=run.usage.tokens, more=more
        )
        return more

    def _answer(self, run: _Run, prepared: Prepared) -> Ingested:
        root, run_id, prompt = self.preparer.root, prepared.packet.run_id, prepared.packet.prompt()
        answer = self._ask(run, prepared, prompt)
        try:
            return ingest(root, run.entry.id, run_id, answer.encode(), run.usage)
        except Refused as refusal:
            if not refusal.retryable:
                raise
            log.info("refused", record=run.entry.id[:12], run=run_id, code=refusal.code)
            if not self.budget.allows_call():
                if stopping.is_set():
                    raise failure("interrupted", run.agent.name, "it was stopped.") from None
                # This costs an attempt, or a tight budget would pay for it again every night.
                raise
            answer = self._ask(run, prepared, repair_prompt(prompt, answer, refusal))
        return ingest(root, run.entry.id, run_id, answer.encode(), run.usage)

    def _ask(self, run: _Run, prepared: Prepared, prompt: str) -> str:
        schema, packet = prepared.packet.submission_schema, prepared.packet_path
        with call_folder(self.preparer.root) as folder:
            try:
                reply = run.agent.ask(
                    AgentCall(prompt, folder, self.timeout, instructions(), schema, packet)
                )
            except CallFailed as error:
                if error.started:
                    self._spend(run, error.usage)
                raise
        self._spend(run, reply.usage)
        self.report.answered.add(run.agent.name)
        answer = unfenced(reply.text)
        try:
            json.loads(answer)
        except (ValueError, RecursionError):
            kind = "is not JSON" if answer.strip() else "is empty"
            raise failure("answer_invalid", run.agent.name, f"its answer {kind}.") from None
        return answer

    def _spend(self, run: _Run, usage: Usage) -> None:
        run.called = True
        run.usage += usage
        self.budget.spend(usage)

    def _book(self, prepared: Prepared, result: Ingested) -> None:
        report, record_id = self.report, result.record.id
        for each in result.candidates:
            if each.repeat:
                report.repeats += 1
            else:
                command = f"sca review {record_id[:12]} --candidate {each.id}"
                report.candidates.append(Found(record_id, each.id, each.wording.title, command))
        report.new_candidates = len(report.candidates)
        warning = f"{result.record.header.project} has more lessons than a packet can list."
        if prepared.packet.known_lessons_omitted and warning not in report.warnings:
            report.warnings.append(warning)

    def _setback(self, run: _Run, error: ScaError) -> None:
        root, record_id = self.preparer.root, run.entry.id
        log.warning("setback", record=record_id[:12], run=run.id, code=error.code)
        if isinstance(error, Refused) and error.retryable:
            step = "If it repeats, try another --model or a smaller --max-bytes."
            error = ScaError(error.code, f"The answer was refused. {error.message}", step)
        error.message = mask(error.message)[:600]
        setback = Setback.of(record_id, error)
        blames_agent = isinstance(error, CallFailed) and error.blames_agent
        # With a full disk every further answer would be paid for and then lost.
        if blames_agent or error.code == "io_error":
            self.report.agent_errors.setdefault(run.agent.name, error)
        free = blames_agent or error.code in (*_NOBODYS_FAULT, "io_error")
        try:
            if not free:
                status = attempts.charge(root, record_id, run.id, error, run.usage)
                setback = replace(setback, given_up=status == "failed")
            elif run.id:
                attempts.release(root, record_id, run.id, error.code, run.usage)
        except (ScaError, OSError) as second:
            # The lease stays, and the next drain takes it over.
            log.warning("lease_kept", record=record_id[:12], code=classify(second).code)
        (self.report.skipped if free else self.report.failed).append(setback)
        if run.called and not free:
            self.budget.note(run.agent.name, succeeded=False)

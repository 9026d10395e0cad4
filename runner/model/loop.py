"""Runs model calls: checks the budget, calls, validates, retries once, or estimates a dry run.

Each failure gets a `Blame`. The caller decides the consequence, such as counting one of a record's
three attempts.
"""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import TypeVar

from hosts.base.access import WAITS
from hosts.base.agent import Agent, AgentCall, CallFailed, Reply, Usage, inert_json, json_in
from hosts.base.errors import ScaError, classify
from hosts.calling.failures import failure
from hosts.calling.process import stopping
from pipeline.analysis.checks import Refused
from pipeline.analysis.packet import sample_packet
from pipeline.analysis.recap.packet import RecapPacket
from pipeline.analysis.shared import PacketWithRecap
from pipeline.analysis.submission import MAX_BYTES
from pipeline.base.secrets import mask
from pipeline.sessions.register import note_held_with
from pipeline.storage.entries import Entry
from pipeline.storage.root import Root
from runner.base.logs import log, start_logging
from runner.base.settings import Settings
from runner.model.agents import call_folder
from runner.model.budget import Budget, Limit
from runner.model.call import Blame, Call, Outcome
from runner.model.routing import Route, Router
from runner.model.tally import Setback, Share, Tally

T = TypeVar("T")
Planner = Callable[[], Call[T] | None]
"""Builds a call, and is run only if there is budget for it. Returns None if no call is needed."""
_MAX_FAULTS = 30
_SOMEONE_STEPPED_IN = frozenset(
    {"lease_active", "lease_expired", "packet_mismatch", "excluded", "busy", "record_not_found"}
    | {"record_damaged", "commit_unverified", "schema_foreign", "schema_newer", "transcript_busy"}
)
"""Errors that another process or the user caused, by changing the data root or a session."""


def _repair_prompt(prompt: str, answer: str, refusal: Refused) -> str:
    faults = inert_json([asdict(fault) for fault in refusal.faults[:_MAX_FAULTS]])
    shown = inert_json(json.loads(answer)) if len(answer.encode()) <= MAX_BYTES else "(too long)"
    return (
        f"{prompt}\n## Your answer was refused\n\n{shown}\n\nIts faults:\n\n{faults}\n\n"
        "Give the whole answer again, with these faults mended.\n"
    )


def _ask(root: Root, agent: Agent, timeout: float, call: Call[T], prompt: str) -> Reply:
    question = call.question
    with call_folder(root) as folder:
        packet = call.packet_path or folder / "packet.json"
        if not call.packet_path:
            packet.write_text(question.model_dump_json(), "utf-8")
        system, schema = question.system_prompt(), question.submission_schema
        return agent.ask(AgentCall(prompt, folder, timeout, system, schema, packet))


def _sample_call() -> Call[None]:
    return Call(sample_packet(), lambda answer, usage: None)


def ask_sample_question(root: Root, agent: Agent, timeout: float) -> Reply:
    call = _sample_call()
    return _ask(root, agent, timeout, call, call.question.prompt())


def _tokens(text: str) -> int:
    """A rough count: one for four ASCII characters, and one for each other character."""
    plain = len(text.encode("ascii", "ignore"))
    return round(plain / 4) + len(text) - plain


class CallLoop:
    def __init__(self, root: Root, settings: Settings, router: Router, tally: Tally) -> None:
        self.router = router
        self.tally = tally
        self.budget = Budget(settings, tally)
        self._root = root
        self._timeout = settings.timeout
        self._answered_at: dict[str, float] = {}
        self._tested: set[str] = set()
        self._priced_records: dict[str, set[str]] = defaultdict(set)

    def routes(
        self, entries: Iterable[Entry], skipped: list[Setback]
    ) -> list[tuple[Route, list[Entry]]]:
        """Group sessions by the provider they may be sent to. Add unsendable ones to `skipped`."""
        groups: dict[str, tuple[Route, list[Entry]]] = {}
        for entry in entries:
            try:
                route = self.router.route(entry)
            except (ScaError, OSError) as error:
                if isinstance(error, CallFailed):
                    self.tally.agent_errors.setdefault(entry.host, error)
                skipped.append(Setback.of(entry.id, classify(error)))
            else:
                groups.setdefault(route.destination, (route, []))[1].append(entry)
        return list(groups.values())

    def run(
        self, route: Route, planners: Iterable[Planner[T]], limit: Limit | None = None
    ) -> Iterator[Outcome[T]]:
        """Make calls in turn (in a dry run, estimate them), until one fails or the budget ends."""
        limit = limit or Limit(math.inf)
        for plan in planners:
            if self.budget.why_stopped(route.agent.name) or not self.budget.allows_call():
                return
            if not limit.reserve():
                self.tally.stopped_by = self.tally.stopped_by or limit.flag
                return
            outcome = Outcome[T](route.agent)
            try:
                try:
                    outcome.call = plan()
                finally:
                    limit.settle(used=outcome.call is not None)
                if outcome.call and self.tally.dry_run:
                    self._price(route, outcome.call)
                elif outcome.call:
                    outcome.result = self._make(route, outcome.call, outcome)
            except Exception as error:  # One bad call never stops the others.
                self._blame(error, outcome)
            yield outcome
            if outcome.error:
                return

    def ask(self, route: Route, call: Call[T]) -> T | None:
        """Make one call, and raise its error. None in a dry run, or with no budget left."""
        for outcome in self.run(route, [lambda: call]):
            if outcome.error:
                raise outcome.error
            return outcome.result
        return None

    def _price(self, route: Route, call: Call[T]) -> None:
        prompt, plan = call.question.whole_prompt(), self.tally.plan
        with self.budget.lock:
            if route.destination not in self._priced_records:
                plan.append(Share(route.agent.name, destination=route.destination))
            share = next(each for each in plan if each.destination == route.destination)
            self._priced_records[route.destination].update(call.record_ids)
            share.sessions = len(self._priced_records[route.destination])
            share.projects = sorted({*share.projects, call.project})
            share.calls += 1
            share.recaps += isinstance(call.question, RecapPacket | PacketWithRecap)
            share.bytes += len(prompt.encode())
            share.estimated_tokens += _tokens(prompt)

    def _make(self, route: Route, call: Call[T], outcome: Outcome[T]) -> T:
        """Call the model. If its answer fails validation, retry once with the faults listed."""
        name, prompt = route.agent.name, call.question.prompt()
        for record_id in call.record_ids:
            note_held_with(self._root, record_id, route.held_with)
        answer = self._answer(call, prompt, outcome)
        try:
            result = call.accept(answer.encode(), outcome.usage)
        except Refused as refusal:
            if not refusal.retryable:
                raise
            log.info("refused", agent=name, code=refusal.code)
            if not self.budget.allows_call():
                if stopping.is_set():
                    raise failure("interrupted", name, "it was stopped.") from None
                # No budget for a retry. Let this count as a failed attempt, or a tight budget would
                # pay for the same invalid answer every night.
                raise
            answer = self._answer(call, _repair_prompt(prompt, answer, refusal), outcome)
            result = call.accept(answer.encode(), outcome.usage)
        self.budget.note(name, succeeded=True)
        return result

    def _answer(self, call: Call[T], prompt: str, outcome: Outcome[T]) -> str:
        """Make one request, and return the JSON in its reply."""
        name = outcome.agent.name
        try:
            reply = _ask(self._root, outcome.agent, self._timeout, call, prompt)
        except CallFailed as error:
            if error.started:
                self._spend(outcome, error.usage)
            outcome.unanswered = error.code in ("agent_crashed", "agent_timeout")
            raise
        self._spend(outcome, reply.usage)
        self.tally.answered.add(name)
        outcome.unanswered = not reply.text.strip()
        if not outcome.unanswered:
            self._answered_at[name] = outcome.ended_at
        if (answer := json_in(reply.text)) is None:
            kind = "is empty" if outcome.unanswered else "is not JSON"
            raise failure("answer_invalid", name, f"its answer {kind}.")
        return answer

    def _spend(self, outcome: Outcome[T], usage: Usage) -> None:
        outcome.requests += 1
        outcome.ended_at = time.monotonic()
        outcome.usage += usage
        with self.budget.lock:
            self.tally.model_calls += 1
            self.tally.usage += usage

    def _blame(self, raised: Exception, outcome: Outcome[T]) -> None:
        """Set `outcome.error` to a masked, user-facing error, and `outcome.blame` to its cause."""
        error = classify(raised)
        if isinstance(error, Refused) and error.retryable:
            step = "If it repeats, try another --model or a smaller --max-bytes."
            error = ScaError(error.code, f"The answer was refused. {error.message}", step)
        error.message = mask(error.message)[:600]
        outcome.error = error
        # With a full disk every further answer would be paid for and then lost.
        if error.code == "io_error" or (isinstance(error, CallFailed) and error.blames_agent):
            self.tally.agent_errors.setdefault(outcome.agent.name, error)
            outcome.blame = Blame.AGENT
        elif error.code not in _SOMEONE_STEPPED_IN and error.code != WAITS:
            outcome.blame = Blame.UNKNOWN if outcome.requests and outcome.unanswered else Blame.CALL

    def is_working(self, failed: Outcome[T]) -> bool | None:
        """Whether the agent has answered any call since this failure. None if it cannot be tested.

        If it has not, it is sent one small test call about a made-up session.
        """
        agent = failed.agent
        if self._answered_at.get(agent.name, 0) < failed.ended_at:
            if agent.name in self._tested:
                return False
            if agent.name in self.tally.agent_errors or not self.budget.allows_call():
                return None
            self._tested.add(agent.name)
            with suppress(CallFailed):
                call = _sample_call()
                self._answer(call, call.question.prompt(), Outcome(agent))
        return self._answered_at.get(agent.name, 0) >= failed.ended_at


def new_loop(root: Root, settings: Settings, dry_run: bool = False) -> CallLoop:
    if not dry_run:
        start_logging(root, to_stderr=False)
    return CallLoop(root, settings, Router(root, settings), Tally(dry_run))

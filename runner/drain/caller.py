"""The one model caller: it asks, counts the cost, repairs once, and says who is to blame.

Any kind of question is a `Task`. What a failure costs its subject, such as one of a record's three
attempts, is for the task's owner to decide from the `Blame`.
"""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Generic, TypeVar

from hosts.access import WAITS
from hosts.agent import Agent, AgentCall, CallFailed, Usage, inert_json, json_in
from hosts.errors import ScaError, classify
from hosts.failures import failure
from hosts.process import stopping
from pipeline.analysis.checks import Refused
from pipeline.analysis.sample import sample_packet
from pipeline.base.secrets import mask
from pipeline.storage.root import Root
from pipeline.storage.submission import MAX_BYTES
from runner.agents import call_folder
from runner.drain.budget import Budget
from runner.drain.report import Report
from runner.logs import log
from skills import instructions

T = TypeVar("T")

_MAX_FAULTS = 30
_SOMEONE_STEPPED_IN = frozenset(
    {"lease_active", "lease_expired", "packet_mismatch", "excluded", "busy", "record_not_found"}
    | {"record_damaged", "commit_unverified", "schema_foreign", "schema_newer", "transcript_busy"}
)
"""Errors that another process or the user caused, by changing the data root or a session."""


@dataclass(frozen=True)
class Task(Generic[T]):
    """One question for a model."""

    instructions: str
    schema: dict[str, object]
    prompt: str
    """The packet as the model reads it."""
    packet_path: Path
    """The packet as a file, for an agent command."""
    accept: Callable[[bytes, Usage], T]
    """Checks an answer and commits it, with the cost so far. Raises `Refused` for a bad one."""


@dataclass
class Attempt:
    """One try at a task: the agent that is asked, and what its calls have cost."""

    agent: Agent
    usage: Usage = field(default_factory=Usage)
    calls: int = 0
    unanswered: bool = False
    """Its last call crashed, timed out or printed nothing."""
    ended_at: float = 0


class Blame(Enum):
    TASK = auto()
    """Another task may well succeed."""
    AGENT = auto()
    """Any other task would fail too, so this agent gets no more calls in this run."""
    UNKNOWN = auto()
    """No answer came, for a reason that sca does not know. `Caller.is_working` can settle it."""
    NOBODY = auto()


def repair_prompt(prompt: str, answer: str, refusal: Refused) -> str:
    faults = inert_json([asdict(fault) for fault in refusal.faults[:_MAX_FAULTS]])
    shown = inert_json(json.loads(answer)) if len(answer.encode()) <= MAX_BYTES else "(too long)"
    return (
        f"{prompt}\n## Your answer was refused\n\n{shown}\n\nIts faults:\n\n{faults}\n\n"
        "Give the whole answer again, with these faults mended.\n"
    )


def _test_task(folder: Path) -> Task[None]:
    packet, path = sample_packet(), folder / "packet.json"
    path.write_text(packet.model_dump_json(), "utf-8")
    return Task(instructions(), packet.submission_schema, packet.prompt(), path, lambda *_: None)


@dataclass
class Caller:
    root: Root
    timeout: float
    budget: Budget
    report: Report
    _answered_at: dict[str, float] = field(default_factory=dict)
    _tested: set[str] = field(default_factory=set)

    def complete(self, task: Task[T], attempt: Attempt) -> T:
        """Ask, and ask once more if the answer is refused. Pass what it raises to `blame`."""
        answer = self._ask(task, task.prompt, attempt)
        try:
            result = task.accept(answer.encode(), attempt.usage)
        except Refused as refusal:
            if not refusal.retryable:
                raise
            log.info("refused", agent=attempt.agent.name, code=refusal.code)
            if not self.budget.allows_call():
                if stopping.is_set():
                    raise failure("interrupted", attempt.agent.name, "it was stopped.") from None
                # The task takes the blame, or a tight budget would pay for it again every night.
                raise
            answer = self._ask(task, repair_prompt(task.prompt, answer, refusal), attempt)
            result = task.accept(answer.encode(), attempt.usage)
        self.budget.note(attempt.agent.name, succeeded=True)
        return result

    def blame(self, raised: Exception, attempt: Attempt) -> tuple[ScaError, Blame]:
        """The error as the user should see it, and whose fault it is."""
        error = classify(raised)
        if isinstance(error, Refused) and error.retryable:
            step = "If it repeats, try another --model or a smaller --max-bytes."
            error = ScaError(error.code, f"The answer was refused. {error.message}", step)
        error.message = mask(error.message)[:600]
        # With a full disk every further answer would be paid for and then lost.
        if error.code == "io_error" or (isinstance(error, CallFailed) and error.blames_agent):
            self.report.agent_errors.setdefault(attempt.agent.name, error)
            return error, Blame.AGENT
        if error.code in _SOMEONE_STEPPED_IN or error.code == WAITS:
            return error, Blame.NOBODY
        return error, Blame.UNKNOWN if attempt.calls and attempt.unanswered else Blame.TASK

    def is_working(self, failed: Attempt) -> bool | None:
        """Whether the agent has answered since this attempt failed. None if that cannot be known.

        If it has had no other call since, it is given a small one about a made-up session.
        """
        agent = failed.agent
        if self._answered_at.get(agent.name, 0) < failed.ended_at:
            if agent.name in self._tested:
                return False
            if agent.name in self.report.agent_errors or not self.budget.allows_call():
                return None
            self._tested.add(agent.name)
            with suppress(CallFailed), call_folder(self.root) as folder:
                task = _test_task(folder)
                self._ask(task, task.prompt, Attempt(agent))
        return self._answered_at.get(agent.name, 0) >= failed.ended_at

    def _ask(self, task: Task[T], prompt: str, attempt: Attempt) -> str:
        """Make one call, and return its answer, which is JSON."""
        agent = attempt.agent
        with call_folder(self.root) as folder:
            call = AgentCall(
                prompt, folder, self.timeout, task.instructions, task.schema, task.packet_path
            )
            try:
                reply = agent.ask(call)
            except CallFailed as error:
                if error.started:
                    self._spend(attempt, error.usage)
                attempt.unanswered = error.code in ("agent_crashed", "agent_timeout")
                raise
        self._spend(attempt, reply.usage)
        self.report.answered.add(agent.name)
        attempt.unanswered = not reply.text.strip()
        if not attempt.unanswered:
            self._answered_at[agent.name] = attempt.ended_at
        if (answer := json_in(reply.text)) is None:
            kind = "is empty" if attempt.unanswered else "is not JSON"
            raise failure("answer_invalid", agent.name, f"its answer {kind}.")
        return answer

    def _spend(self, attempt: Attempt, usage: Usage) -> None:
        attempt.calls += 1
        attempt.ended_at = time.monotonic()
        attempt.usage += usage
        self.budget.spend(usage)

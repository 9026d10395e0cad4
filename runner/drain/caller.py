"""The one model caller: it asks, counts the cost, repairs once, and says who is to blame.

Any kind of question is a `Task`. What a failure costs its subject, such as one of a record's three
attempts, is for the task's owner to decide from the `Blame`.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Generic, TypeVar

from hosts.agent import Agent, AgentCall, CallFailed, Usage, inert_json, unfenced
from hosts.errors import ScaError, classify
from hosts.failures import failure
from hosts.process import stopping
from pipeline.analysis.checks import Refused
from pipeline.base.secrets import mask
from pipeline.storage.root import Root
from pipeline.storage.submission import MAX_BYTES
from runner.agents import call_folder
from runner.drain.budget import Budget
from runner.drain.report import Report
from runner.logs import log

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


class Blame(Enum):
    TASK = auto()
    """Another task may well succeed."""
    AGENT = auto()
    """Any other task would fail too, so this agent gets no more calls in this run."""
    NOBODY = auto()


def repair_prompt(prompt: str, answer: str, refusal: Refused) -> str:
    faults = inert_json([asdict(fault) for fault in refusal.faults[:_MAX_FAULTS]])
    shown = inert_json(json.loads(answer)) if len(answer.encode()) <= MAX_BYTES else "(too long)"
    return (
        f"{prompt}\n## Your answer was refused\n\n{shown}\n\nIts faults:\n\n{faults}\n\n"
        "Give the whole answer again, with these faults mended.\n"
    )


@dataclass
class Caller:
    root: Root
    timeout: float
    budget: Budget
    report: Report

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
        if error.code in _SOMEONE_STEPPED_IN:
            return error, Blame.NOBODY
        if attempt.calls:
            self.budget.note(attempt.agent.name, succeeded=False)
        return error, Blame.TASK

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
                raise
        self._spend(attempt, reply.usage)
        self.report.answered.add(agent.name)
        answer = unfenced(reply.text)
        try:
            json.loads(answer)
        except (ValueError, RecursionError):
            kind = "is not JSON" if answer.strip() else "is empty"
            raise failure("answer_invalid", agent.name, f"its answer {kind}.") from None
        return answer

    def _spend(self, attempt: Attempt, usage: Usage) -> None:
        attempt.calls += 1
        attempt.usage += usage
        self.budget.spend(usage)

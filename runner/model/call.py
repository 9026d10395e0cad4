"""A planned model call, and its outcome."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Generic, TypeVar

from hosts.base.agent import Agent, Usage
from hosts.base.errors import ScaError
from pipeline.analysis.question import Question

T = TypeVar("T")


@dataclass(frozen=True)
class Call(Generic[T]):
    question: Question
    accept: Callable[[bytes, Usage], T]
    """Validates and stores an answer, given the usage so far. Raises `Refused` for a bad one."""
    project: str = ""
    record_ids: Collection[str] = ()
    """The ids of the sessions whose text the prompt contains."""
    packet_path: Path | None = None
    """The stored packet's path. If None, a temporary file is written for the call."""


class Blame(Enum):
    CALL = auto()
    """This call's own content is at fault, and other calls may succeed."""
    AGENT = auto()
    """Any other call would fail too, so this agent gets no more in this run."""
    UNKNOWN = auto()
    """No answer came, for an unknown reason. `CallLoop.is_working` tests if the agent works."""
    NOBODY = auto()


@dataclass
class Outcome(Generic[T]):
    agent: Agent
    call: Call[T] | None = None
    """None if no call was needed, or none could be planned."""
    result: T | None = None
    """None in a dry run, and after an error."""
    error: ScaError | None = None
    blame: Blame = Blame.NOBODY
    usage: Usage = field(default_factory=Usage)
    requests: int = 0
    unanswered: bool = False
    """Its last request crashed, timed out or printed nothing."""
    ended_at: float = 0

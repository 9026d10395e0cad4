"""What the model calls of one command have spent, or would spend, and what held them up."""

from dataclasses import dataclass, field

from hosts.base.agent import Usage
from hosts.base.errors import ScaError


@dataclass(frozen=True)
class Setback:
    """Why a record or a file was not analysed."""

    record_id: str | None
    code: str
    reason: str
    next_step: str
    path: str | None = None
    given_up: bool = False
    """The record is now `failed`, and waits for the user."""

    @classmethod
    def of(cls, record_id: str | None, error: ScaError, path: str | None = None) -> "Setback":
        return cls(record_id, error.code, error.message, error.next_step, path)


@dataclass
class Share:
    """What a dry run would send to one agent."""

    agent: str
    projects: list[str] = field(default_factory=list)
    sessions: int = 0
    calls: int = 0
    bytes: int = 0
    destination: str = ""
    """The agent's home, and its provider or gateway if that is not the vendor."""
    recaps: int = 0
    """How many of the calls are recaps."""
    estimated_tokens: int = 0


@dataclass
class Tally:
    dry_run: bool = False
    model_calls: int = 0
    usage: Usage = field(default_factory=Usage)
    stopped_by: str | None = None
    """The limit or the signal that ended the calls early."""
    skipped: list[Setback] = field(default_factory=list)
    plan: list[Share] = field(default_factory=list)
    agent_errors: dict[str, ScaError] = field(default_factory=dict)
    answered: set[str] = field(default_factory=set)
    """The names of the agents that returned a reply."""

    def spending(self) -> dict[str, object]:
        """The keys that every command which calls a model has in its result."""
        names = "dry_run", "model_calls", "usage", "stopped_by", "skipped", "plan"
        return {name: getattr(self, name) for name in names}

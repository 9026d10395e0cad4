"""What a drain did."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from runner.model.tally import Setback, Tally

if TYPE_CHECKING:
    from pipeline.decisions.returned import Returned

Progress = Callable[[int, int], None]
"""A callback that is given how many records or projects are done, and their total."""


@dataclass(frozen=True)
class Found:
    record_id: str
    candidate_id: str
    title: str
    review_command: str
    sessions: int = 1

    @classmethod
    def of(cls, record_id: str, candidate_id: str, title: str, sessions: int = 1) -> "Found":
        command = f"sca review {record_id[:12]} --candidate {candidate_id}"
        return cls(record_id, candidate_id, title, command, sessions)


@dataclass(frozen=True)
class CameBack:
    """A rule that the user has had to say again."""

    rule_id: str
    title: str
    sessions: int
    last_said: datetime

    @classmethod
    def of(cls, returned: "Returned") -> "CameBack":
        rule, moment = returned.rule, datetime.fromtimestamp(returned.last_said, UTC)
        return cls(rule.rule_id, rule.wording.title, returned.sessions, moment)


@dataclass(frozen=True)
class OlderHistory:
    """The transcripts that have no record and are older than --since."""

    transcripts: int
    since: str
    """A --since value that would include them all, such as `45d`."""


@dataclass
class Report(Tally):
    """A drain's result. The field names are keys of the JSON output, which scripts rely on."""

    busy: bool = False
    due: bool = True
    registered: int = 0
    undiscovered: int = 0
    """Sessions that --discover-limit left for the next drain."""
    completed: int = 0
    queued: int = 0
    new_candidates: int = 0
    repeats: int = 0
    candidates: list[Found] = field(default_factory=list)
    failed: list[Setback] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    older: OlderHistory | None = None
    recaps: int = 0
    """The model calls that recaps made. `model_calls` includes them."""
    new_lessons: int = 0
    """The lessons that recaps found. `new_candidates` includes them."""
    returned: list[CameBack] = field(default_factory=list)
    """The rules that the user has had to say again. Set only if this drain found a repeat."""
    guards_prepared: int = 0
    recap_only: bool = False

    def add(self, found: Found) -> None:
        self.candidates.append(found)
        self.new_candidates = len(self.candidates)

    def warn_of_overflow(self, project: str) -> None:
        warning = f"{project} has more lessons than a packet can list."
        if warning not in self.warnings:
            self.warnings.append(warning)

    def public(self) -> dict[str, object]:
        result = {k: v for k, v in vars(self).items() if k not in ("answered", "recap_only")}
        errors = [{"agent": name, **error.describe()} for name, error in self.agent_errors.items()]
        return result | {"agent_errors": errors}

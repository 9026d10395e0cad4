"""Makes changes idempotent (by request id) and safe under concurrency (by revision)."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.storage.records import Decision

Result = Literal["applied", "duplicate", "stale", "rejected"]


@dataclass(frozen=True)
class Request:
    id: str = field(default_factory=lambda: ids.fresh("request"))
    expected_revision: int | None = None
    """With None, any revision is accepted."""
    note: str | None = None


@dataclass(frozen=True)
class ChangeReceipt:
    """What became of a requested change. Commands print it as `receipt`."""

    result: Result
    request_id: str
    action: str
    subject: str
    revision: int


class NotApplied(ScaError):
    def __init__(self, receipt: ChangeReceipt, code: str, message: str, next_step: str) -> None:
        super().__init__(code, message, next_step, retryable=receipt.result == "stale")
        self.receipt = receipt


@dataclass(frozen=True)
class Change:
    request: Request
    action: str
    subject: str
    arguments: object = None

    @property
    def _digest(self) -> str:
        return ids.digest_of(self.action, self.subject, self.arguments, self.request.note)[:16]

    def receipt(self, result: Result, revision: int) -> ChangeReceipt:
        return ChangeReceipt(result, self.request.id, self.action, self.subject, revision)

    def replayed(self, decisions: Iterable[Decision], revision: int) -> ChangeReceipt | None:
        """Return the receipt if this request was already applied, or None if it may go ahead.

        Raise if its id was used for another change, or its expected revision is stale.
        """
        request = self.request
        earlier = next((each for each in decisions if each.request_id == request.id), None)
        if earlier and earlier.arguments_digest == self._digest:
            return self.receipt("duplicate", earlier.revision)
        if earlier:
            message = f"Request {request.id!r} was used for another change: {earlier.action}."
            receipt = self.receipt("rejected", revision)
            raise NotApplied(receipt, "request_conflict", message, "Give a new --request.")
        if request.expected_revision not in (None, revision):
            message = f"The revision is {revision}, not {request.expected_revision}."
            step = "Look at what changed, then repeat this with the new revision."
            raise NotApplied(self.receipt("stale", revision), "revision_stale", message, step)
        return None

    def decision(self, revision: int) -> Decision:
        return Decision(
            request_id=self.request.id,
            action=self.action,
            subject=self.subject,
            arguments_digest=self._digest,
            revision=revision,
            at=now(),
            note=self.request.note,
        )

"""Ends an analysis run that gave no result, with or without counting a failed attempt."""

from hosts.base.agent import Usage
from hosts.base.errors import ScaError
from pipeline.base.model import now
from pipeline.storage import store
from pipeline.storage.records import Failure, Status
from pipeline.storage.root import Root

MAX_ATTEMPTS = 3


def release(root: Root, record_id: str, run_id: str, outcome: str, usage: Usage) -> None:
    """Release the lease without counting a failed attempt, if this run still holds it."""
    with store.locked(root, record_id) as record:
        if record.header.lease and record.header.lease.run_id == run_id:
            record.end_lease("pending", outcome, usage, now())
            store.save(root, record)
            store.drop_packets(root, record_id)


def charge(root: Root, record_id: str, run_id: str | None, error: ScaError, usage: Usage) -> Status:
    """Count a failed attempt and return the new status. `run_id` is None if no lease was taken."""
    with store.locked(root, record_id) as record:
        header, lease = record.header, record.header.lease
        if run_id:
            ours = lease is not None and lease.run_id == run_id
        else:
            ours = lease is None or lease.by_drain or lease.expires_at <= now()
        if ours and header.analysis_status != "completed":
            header.attempts = 1 if header.analysis_status == "failed" else header.attempts + 1
            final = header.attempts >= MAX_ATTEMPTS or error.code == "transcript_missing"
            header.error = Failure(
                code=error.code, message=error.message, next_step=error.next_step
            )
            record.end_lease("failed" if final else "pending", error.code, usage, now())
            store.save(root, record)
            store.drop_packets(root, record_id)
        return header.analysis_status

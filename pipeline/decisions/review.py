"""A person's decisions on candidates."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from hosts.base.errors import ScaError
from pipeline.base import ids
from pipeline.decisions.changes import Change, ChangeReceipt, Request
from pipeline.decisions.wording import reworded as reworded
from pipeline.storage import store
from pipeline.storage.records import Candidate, CandidateStatus, Record
from pipeline.storage.root import Root
from pipeline.storage.summaries import export_text

Action = Literal[
    "approve",
    "reject",
    "revoke",
    "edit_content",
    "supersede",
    "link",
    "copy_content",
    "export_content",
    "dismiss",
    "reopen",
]

_ALWAYS: tuple[Action, ...] = ("edit_content", "supersede", "link")
ALLOWED: dict[CandidateStatus, tuple[Action, ...]] = {
    "proposed": ("approve", "reject", *_ALWAYS, "dismiss"),
    "approved": ("revoke", "reject", *_ALWAYS, "copy_content", "export_content", "dismiss"),
    "rejected": ("approve", *_ALWAYS, "reopen"),
    "superseded": ("link",),
}
_LEADS_TO: dict[Action, CandidateStatus] = {
    "approve": "approved",
    "reject": "rejected",
    "revoke": "proposed",
    "edit_content": "proposed",
    "supersede": "superseded",
    "reopen": "proposed",
}


def find_candidate(record: Record, candidate_id: str) -> Candidate:
    for candidate in record.candidates:
        if candidate.id == candidate_id:
            return candidate
    message = f"Record {record.id[:12]} has no candidate {candidate_id!r}."
    raise ScaError("candidate_not_found", message, f"List them with `sca review {record.id[:12]}`.")


def approved_candidate(record: Record, candidate_id: str) -> Candidate:
    candidate = find_candidate(record, candidate_id)
    if candidate.status != "approved":
        message = f"The current text of {candidate.id} is not approved: it is {candidate.status}."
        step = f"Run `sca review {record.id[:12]} --candidate {candidate.id} --action approve`."
        retired = candidate.status == "superseded"
        raise ScaError("approval_missing", message, "Choose another one." if retired else step)
    return candidate


def export(record: Record, candidate_id: str, out: Path | None) -> str:
    """An approved candidate as Markdown. It is also written to `out`, which must be a new file."""
    content = export_text(record, approved_candidate(record, candidate_id))
    if out is not None:
        try:
            with out.open("x", encoding="utf-8") as file:
                file.write(content)
        except FileExistsError:
            raise ScaError("file_exists", f"{out} exists already.", "Give another --out.") from None
    return content


def review(
    root: Root,
    record_id: str,
    candidate_id: str,
    action: Action,
    request: Request,
    edits: Mapping[str, str | None] | None = None,
    lesson_id: str | None = None,
) -> tuple[Record, ChangeReceipt]:
    """Apply one action to a candidate. `edits` maps wording fields to their new values.

    `link` moves the candidate to `lesson_id`, or to a new lesson if that is None.
    """
    change = Change(request, action, candidate_id, [sorted((edits or {}).items()), lesson_id])
    with store.locked(root, record_id) as record:
        candidate = find_candidate(record, candidate_id)
        if duplicate := change.replayed(record.decisions, record.header.revision):
            return record, duplicate
        if action not in ALLOWED[candidate.status]:
            message = f"{candidate.id} is {candidate.status}, so it cannot take `{action}`."
            step = f"Choose one of: {', '.join(ALLOWED[candidate.status])}."
            raise ScaError("action_not_allowed", message, step)
        decision = change.decision(record.header.revision + 1)
        candidate.dismissed = action == "dismiss"
        if action == "link":
            candidate.lesson_id = lesson_id or ids.lesson_id(record_id, candidate_id, request.id)
            candidate.joined_at = decision.at if lesson_id else None
        elif action != "dismiss":
            candidate.joined_at = None
            if edits:
                before, candidate.wording = candidate.wording, reworded(candidate.wording, edits)
                candidate.reworded |= before.full_text != candidate.wording.full_text
            candidate.decided, candidate.decided_at = _LEADS_TO[action], decision.at
            candidate.approved_digest = candidate.wording.digest if action == "approve" else None
        record.decisions.append(decision)
        store.save_revision(root, record)
        return record, change.receipt("applied", decision.revision)

"""Analyses several small sessions of a project in one model call, optionally with a recap."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import ClassVar

from pydantic import Field

from hosts.base.agent import Usage
from hosts.base.errors import ScaError
from pipeline.analysis.checks import AnyAnswer, Fault, Refused, accepted, parse_as
from pipeline.analysis.ingest import Ingested, commit, lease_lost
from pipeline.analysis.known_lessons import title_key
from pipeline.analysis.packet import Extract, Packet
from pipeline.analysis.recap.answer import RecapAnswer, accepted_recap
from pipeline.analysis.recap.ingest import RecapResult, commit_answer
from pipeline.analysis.recap.packet import Batch, RecapPacket
from pipeline.analysis.recap.remarks import Remark, shortened
from pipeline.analysis.submission import BriefSubmission, Submission
from pipeline.base import ids
from pipeline.base.schema import compact_schema
from pipeline.storage import store
from pipeline.storage.catalog import Catalog

_RECAP_KEYS = ("patterns", "lesson_notes")


class _AnswerWithRecap(RecapAnswer, BriefSubmission):
    """Used for its schema only. The two parts of an answer are parsed apart."""


@cache
def _schema_with_recap() -> dict[str, object]:
    return compact_schema(_AnswerWithRecap)


class SharedPacket(Packet):
    """Several sessions' packets merged into one, in the same format as a single session's."""

    session_starts: dict[str, str] = Field(default_factory=dict)
    """The label of each session, by the id of its first evidence."""

    def shown_evidence(self) -> Iterator[dict[str, object]]:
        for item in super().shown_evidence():
            label = self.session_starts.get(str(item["id"]))
            yield {"session": label, **item} if label else item


class PacketWithRecap(SharedPacket):
    instruction_files: ClassVar[tuple[str, ...]] = ("analysis.md", "across.md", "patterns.md")
    recap: RecapPacket

    def prompt(self) -> str:
        others = self.recap.messages(marks_new=True)
        return f"{self.recap.instruction_lines()}{others}\n{super().prompt()}"


def remarks_in(packets: Sequence[Packet]) -> dict[str, Remark]:
    """Convert the packets' messages to `Remark`s for a recap, by evidence id."""
    remarks = {}
    for packet in packets:
        for item in (each for each in packet.evidence if each.id in packet.messages):
            replies = (e.excerpt for e in packet.turn_before(item.id) if e.kind == "assistant_text")
            message, folder = packet.messages[item.id], packet.folder_before(item.id)
            said = frozenset([message.key]), shortened(item.excerpt), next(replies, "")
            remarks[item.id] = Remark(packet.record_id, message, *said, folder)
    return remarks


def shared_packet(packets: Sequence[Packet], batch: Batch | None) -> SharedPacket:
    labels = batch.labels if batch else {e.record_id: f"s{n}" for n, e in enumerate(packets, 1)}
    lists = {
        name: [item for each in packets for item in getattr(each, name)]
        for name in Extract.model_fields
    }
    fields = dict(packets[0]) | lists
    fields["messages"] = {name: e for each in packets for name, e in each.messages.items()}
    fields["session_starts"] = {each.evidence[0].id: labels[each.record_id] for each in packets}
    if batch is None:
        return SharedPacket(**fields)
    own = {"submission_schema": _schema_with_recap(), "known_lessons": batch.packet.known_lessons}
    return PacketWithRecap(**fields | own, recap=batch.packet)


@dataclass
class Answered:
    """What one call's answer has changed."""

    sessions: list[Ingested] = field(default_factory=list)
    lost: dict[str, ScaError] = field(default_factory=dict)
    """By record id, the error if it lost its lease, or was damaged or deleted, during the call."""
    recap: RecapResult | None = None
    """None if the call had no recap, or if its agent answers only about sessions."""


def _mixing_faults(submission: Submission, owners: Mapping[str, str]) -> Iterator[Fault]:
    for number, finding in enumerate(submission.episodes):
        if len({owners[each] for cited in finding.cited().values() for each in cited}) > 1:
            yield Fault("schema_invalid", f"episodes[{number}]", "It cites another session.")


def _drop_other_sessions_context(episodes: object, owners: Mapping[str, str]) -> None:
    """Remove each `before` that names an event of another session.

    For a session's first message, a model may take the line above, which ends the previous
    session. The key is optional, so dropping it saves a repair call.
    """
    for each in episodes if isinstance(episodes, list) else ():
        if isinstance(each, dict):
            own = owners.get(str(each.get("message")))
            if owners.get(str(each.get("before")), own) != own:
                del each["before"]


def _part_about(packet: Packet, whole: Submission) -> Submission:
    """Extract one session's part of an answer, with each candidate that cites its messages."""
    own, candidates = {item.id for item in packet.evidence}, []
    for each in whole.candidates:
        cited = (each.source_episode_anchor, *each.evidence)
        if anchor := next(filter(packet.messages.__contains__, cited), None):
            evidence = [name for name in cited if name in own]
            candidates.append(
                each.model_copy(update={"evidence": evidence, "source_episode_anchor": anchor})
            )
    return Submission(
        processed_users=[each for each in whole.processed_users if each.evidence_id in own],
        episodes=[each for each in whole.episodes if each.anchor_event_id in own],
        candidates=candidates,
    )


def _checked(
    data: bytes, shared: SharedPacket, packets: Sequence[Packet], batch: Batch | None
) -> tuple[Submission, RecapAnswer | None]:
    """Check both parts of an answer, and report the faults of both together."""
    fields = parse_as(AnyAnswer, data).model_dump()
    of_recap = {key: fields.pop(key) for key in _RECAP_KEYS if key in fields}
    owners = {item.id: each.record_id for each in packets for item in each.evidence}
    _drop_other_sessions_context(fields.get("episodes"), owners)
    faults, recap = [], None
    try:
        if batch and of_recap:
            given = json.dumps(of_recap | {"patterns": of_recap.get("patterns") or []})
            recap = accepted_recap(given.encode(), batch, also_shown=owners)
    except Refused as refusal:
        faults += refusal.faults
    try:
        submission = accepted(json.dumps(fields, ensure_ascii=False).encode(), shared)
        faults += _mixing_faults(submission, owners)
    except Refused as refusal:
        faults += refusal.faults
    if faults:
        raise Refused(faults)
    return submission, recap


def ingest_shared(
    catalog: Catalog,
    shared: SharedPacket,
    packets: Sequence[Packet],
    batch: Batch | None,
    data: bytes,
    usage: Usage,
) -> Answered:
    """Commit each session, then the recap. After a crash, uncommitted parts are analysed again."""
    submission, recap = _checked(data, shared, packets, batch)
    result, digest, titles = Answered(), ids.digest(data), dict(shared.lessons_by_title)
    for packet in packets:
        own = packet.model_copy(update={"lessons_by_title": titles})
        try:
            with store.locked(catalog.root, packet.record_id) as record:
                if not record.header.lease or record.header.lease.run_id != packet.run_id:
                    raise lease_lost(packet.record_id, packet.run_id)
                part = _part_about(packet, submission)
                done = commit(catalog.root, record, own, part, usage, digest)
        except ScaError as error:
            result.lost[packet.record_id] = error
            continue
        result.sessions.append(done)
        titles = {title_key(e.wording.title): e.lesson_id for e in done.candidates} | titles
        # The first record is charged for the whole call.
        usage = Usage()
    if batch and recap:
        result.recap = commit_answer(catalog, batch, recap, usage, titles)
    return result

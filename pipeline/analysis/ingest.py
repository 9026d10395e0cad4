"""Checks a model's answer and stores it in the record. Resubmitting it changes nothing."""

from dataclasses import dataclass

from hosts.base.agent import Usage
from hosts.base.errors import ScaError
from pipeline.analysis.checks import Fault, Refused, accepted, parse, wording_of
from pipeline.analysis.known_lessons import title_key
from pipeline.analysis.packet import Packet, read_packet
from pipeline.analysis.quotes import quote_from
from pipeline.analysis.submission import Proposal, Submission
from pipeline.base import ids
from pipeline.base.model import now
from pipeline.base.secrets import mask
from pipeline.storage import store
from pipeline.storage.findings import Finding
from pipeline.storage.records import (
    Candidate,
    Episode,
    MessageReceipt,
    Quoted,
    Record,
    Status,
    narrowed,
)
from pipeline.storage.root import Root


@dataclass(frozen=True)
class Ingested:
    record: Record
    run_id: str
    duplicate: bool

    @property
    def episodes(self) -> list[Episode]:
        return [each for each in self.record.analysis.episodes if each.run_id == self.run_id]

    @property
    def candidates(self) -> list[Candidate]:
        return [each for each in self.record.candidates if each.run_id == self.run_id]


def lease_lost(record_id: str, run_id: str) -> Refused:
    message = f"{run_id} does not hold the lease of record {record_id[:12]}."
    step = f"Run `sca prepare {record_id[:12]}` for a new packet, if messages are left."
    return Refused([Fault("lease_expired", "", message)], step)


def ingest(root: Root, record_id: str, run_id: str, data: bytes, usage: Usage) -> Ingested:
    with store.locked(root, record_id) as record:
        lease = record.header.lease
        if lease is None or lease.run_id != run_id:
            if _was_accepted(record, run_id, data):
                return Ingested(record, run_id, duplicate=True)
            raise lease_lost(record_id, run_id)
        try:
            packet = read_packet(root, record_id, lease)
        except ScaError as error:
            # Without its packet no answer can be checked, so release the lease.
            record.end_lease("pending", error.code, usage, now())
            store.save(root, record)
            raise Refused([Fault(error.code, "", error.message)], error.next_step) from None
        submission = accepted(data, packet)
        return commit(root, record, packet, submission, usage, _digest(parse(data)))


def commit(
    root: Root, record: Record, packet: Packet, submission: Submission, usage: Usage, digest: str
) -> Ingested:
    """Store a checked submission in the locked record that holds the packet's lease."""
    _add(record, packet, submission)
    status: Status = "completed" if packet.coverage == "full" else "pending"
    record.end_lease(status, "accepted", usage, now(), digest)
    record.header.attempts, record.header.error = 0, None
    (store.save_revision if submission.candidates else store.save)(root, record)
    store.drop_packets(root, record.id)
    return Ingested(record, packet.run_id, duplicate=False)


def _digest(submission: Submission) -> str:
    return ids.digest(submission.model_dump_json(exclude_defaults=True).encode())


def _was_accepted(record: Record, run_id: str, data: bytes) -> bool:
    try:
        given = run_id, _digest(parse(data))
    except Refused:
        return False
    return any((run.run_id, run.submission_digest) == given for run in record.analysis.runs)


def _add(record: Record, packet: Packet, submission: Submission) -> None:
    analysis = record.analysis
    statuses = {each.evidence_id: each.status for each in submission.processed_users}
    analysis.receipts += [
        MessageReceipt(key=message.key, at=message.at, status=statuses[name])
        for name, message in packet.messages.items()
    ]
    analysis.lone_message_at = None
    episodes = [
        _episode(f"episode-{number:03}", finding, packet)
        for number, finding in enumerate(submission.episodes, len(analysis.episodes) + 1)
    ]
    analysis.episodes += episodes
    analysis.checked_against = narrowed(analysis.checked_against, packet.checked_against)
    by_title = dict(packet.lessons_by_title)
    seen = set()
    for proposal in submission.candidates:
        pairs = zip(submission.episodes, episodes, strict=True)
        own = [episode for finding, episode in pairs if proposal.rests_on(finding)]
        also = [each for each in episodes if each.finding.anchor_event_id in proposal.evidence]
        candidate = _candidate(record.next_candidate_id, proposal, own + also, packet, by_title)
        by_title.setdefault(title_key(candidate.wording.title), candidate.lesson_id)
        if (said := (candidate.lesson_id, *(each.key for each in candidate.sources))) not in seen:
            record.candidates.append(candidate)
            seen.add(said)


def _masked(finding: Finding) -> Finding:
    """Mask secrets in the model's text: an agent running the skill saw the unmasked session."""
    masked = finding.model_copy(deep=True, update={"issue_anchor": mask(finding.issue_anchor)})
    masked.correction.subtype = finding.correction.subtype and mask(finding.correction.subtype)
    for label in (masked.correction, masked.intervention):
        label.explanation = mask(label.explanation)
    return masked


def _episode(name: str, finding: Finding, packet: Packet) -> Episode:
    cited = {each for listed in finding.cited().values() for each in listed}
    return Episode(
        id=name,
        run_id=packet.run_id,
        message=packet.messages[finding.anchor_event_id],
        finding=_masked(finding),
        evidence=[item for item in packet.evidence if item.id in cited],
    )


def _candidate(
    name: str, proposal: Proposal, episodes: list[Episode], packet: Packet, by_title: dict[str, str]
) -> Candidate:
    """Build a candidate. `episodes` are those that support it, its source episode first."""
    wording = wording_of(proposal)
    sources: dict[str, Quoted] = {}
    for each in episodes:
        key, at = each.message.key, each.message.at
        sources.setdefault(key, Quoted(key=key, at=at, episode_id=each.id, quote=each.quote))
    cited = {*proposal.evidence, proposal.source_episode_anchor}
    evidence = [item for item in packet.evidence if item.id in cited]
    for item in evidence if proposal.same_as or not episodes else ():
        if message := packet.messages.get(item.id):
            quote = quote_from(item.excerpt, f"{wording.title} {wording.content}")
            sources.setdefault(message.key, Quoted(key=message.key, at=message.at, quote=quote))
    known = proposal.same_as or by_title.get(title_key(wording.title))
    return Candidate(
        id=name,
        run_id=packet.run_id,
        lesson_id=known or ids.lesson_id(packet.record_id, name),
        repeat=known is not None,
        category=mask(proposal.category),
        confidence=proposal.confidence,
        wording=wording,
        sources=list(sources.values()),
        evidence=evidence,
        folders=[packet.folder_before(n) for n, e in packet.messages.items() if e.key in sources],
    )

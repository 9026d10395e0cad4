"""Reads a session, takes the record's lease, and writes the packet for one model call."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.host import Host
from hosts.registry import HOSTS
from pipeline.analysis.condense import condense
from pipeline.analysis.known_lessons import list_lessons
from pipeline.analysis.packet import Packet, packet_path, size_of
from pipeline.analysis.submission import submission_schema
from pipeline.base import durable, ids
from pipeline.base.model import now
from pipeline.sessions.exclusion import check_included, included
from pipeline.sessions.history import History
from pipeline.sessions.session import Said, Session, read_session
from pipeline.sessions.withheld import withheld_in
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.records import FileState, Lease, Record

LEASE = timedelta(minutes=30)
_SHARED_MESSAGES = 100
"""The message limit for a call on several sessions, whose evidence may use half of `max_bytes`."""


@dataclass(frozen=True)
class Terms:
    """Who takes the lease and for how long, and what the packet may hold."""

    owner: str
    max_bytes: int
    exclude: Sequence[str] = ()
    rule_language: str | None = None
    ttl: timedelta = LEASE
    by_drain: bool = False


class Origins:
    """Decides which provider may receive each session. This base class uses one for all."""

    def destination(self, entry: Entry) -> str:
        return ""

    def host(self, entry: Entry) -> Host | None:
        """The session's host, set to the config folder that the session ran under."""
        return HOSTS.get(entry.host)

    def goes_with(self, entry: Entry) -> Callable[[Entry], bool]:
        """Return a predicate: may another session's text be sent in one call with `entry`'s?"""
        return lambda other: (
            other.id == entry.id or (self.destination(other) == self.destination(entry))
        )


class NoRoom(Exception):
    """The session cannot be added to a call with other sessions. Nothing has been changed."""


@dataclass(frozen=True)
class Prepared:
    packet: Packet
    packet_path: Path
    prompt_path: Path
    expires_at: datetime


def waiting(session: Session, done: set[str]) -> list[Said]:
    """Return the messages whose keys are not in `done`, the set of those already analysed.

    Return an empty list if the only one precedes every agent turn, since it cannot be a correction.
    """
    said = [each for each in session.said if each.keys.isdisjoint(done)]
    if len(said) == 1 and all(e.kind == "user_text" for e in session.events[: said[0].index]):
        return []
    return said


def _check_free(record: Record, terms: Terms) -> None:
    lease = record.header.lease
    # Only one drain runs at a time, so a drain may take over a lease left by an earlier drain.
    if lease and lease.expires_at > now() and not (lease.by_drain and terms.by_drain):
        raise ScaError(
            "lease_active",
            f"{lease.owner} is analysing record {record.id[:12]} as {lease.run_id}.",
            f"Ingest that run's answer, or wait until {lease.expires_at:%Y-%m-%d %H:%M} UTC.",
            retryable=True,
        )


@dataclass
class Preparer:
    catalog: Catalog
    terms: Terms
    history: History = field(default_factory=History)
    origins: Origins = field(default_factory=Origins)
    _last: threading.local = field(default_factory=threading.local)

    def prepare(self, record_id: str, beside: Sequence[Packet] = ()) -> Prepared | None:
        """Lease a record and write its packet. If no message needs a call, complete it instead.

        `beside` are the packets that are to share its call. Raise `NoRoom` if it does not fit.
        """
        record = self.catalog.record(record_id)
        _check_free(record, self.terms)
        session = self.read(record)
        self.catalog.refresh()
        with store.locked(self.catalog.root, record_id) as record:
            _check_free(record, self.terms)
            header = record.header
            if header.analysis_status == "failed":
                header.attempts = 0
            record.analysis.files = session.files
            header.transcript_path = session.files[0][0]
            done = self.done(record)
            store.drop_packets(self.catalog.root, record_id)
            prepared = None
            if said := waiting(session, done):
                prepared = self._lease(record, session, self.packet(record, session, said, beside))
            else:
                lone = next((each for each in session.said if each.keys.isdisjoint(done)), None)
                record.analysis.lone_message_at = lone.message.at if lone else None
                header.analysis_status, header.lease = "completed", None
                header.attempts, header.error = 0, None
            store.save(self.catalog.root, record)
            return prepared

    def preview(
        self, record_id: str, planned: set[str], beside: Sequence[Packet] = ()
    ) -> Packet | None:
        """Build a record's next packet for a dry run.

        It skips the messages whose keys are in `planned`, and adds its own keys to that set.
        """
        record = self.catalog.record(record_id)
        session = self.read(record)
        said = waiting(session, self.done(record) | planned)
        packet = self.packet(record, session, said, beside) if said else None
        planned.update(message.key for message in (packet.messages.values() if packet else ()))
        return packet

    def locate(self, record: Record) -> list[FileState]:
        """Find the session's files. Raise if its folder is excluded."""
        folders = self.catalog.projects.folders_of(self.catalog.entry_for(record))
        check_included(self.terms.exclude, *folders)
        return self.history.locate(record)

    def reading(self, record: Record, files: list[FileState]) -> Callable[[], Session]:
        """Return a function that reads a session without its withheld parts. It can be pickled."""
        return partial(
            read_session, record, files, withheld_in(self.catalog.root, self.terms.exclude)
        )

    def read(self, record: Record) -> Session:
        """Read a session.

        Each thread caches its last one, since a long session takes many packets.
        """
        files = self.locate(record)
        key = record.id, files, withheld_in(self.catalog.root, self.terms.exclude)
        if getattr(self._last, "key", None) != key:
            vars(self._last).clear()
            self._last.session = self._read_moving(record, files)
            self._last.key = key
        session: Session = self._last.session
        return session

    def _read_moving(self, record: Record, files: list[FileState]) -> Session:
        try:
            return self.reading(record, files)()
        except ScaError as error:
            if error.code != "transcript_missing":
                raise
            # The host may have archived or compressed the file since it was located.
            return self.reading(record, self.history.locate(record))()

    def done(self, record: Record) -> set[str]:
        """The keys of the messages already analysed in any record of this record's project."""
        others = " ".join(entry.keys for entry in self._kin(record)).split()
        return {*others, *(receipt.key for receipt in record.analysis.receipts)}

    def _kin(self, record: Record) -> list[Entry]:
        """The project's other records."""
        project, own = self.catalog.entry_for(record).project, record.id
        return [e for e in self.catalog.entries() if e.project == project and e.id != own]

    def packet(
        self, record: Record, session: Session, said: list[Said], beside: Sequence[Packet] = ()
    ) -> Packet:
        messages = {each.index: each.message for each in said}
        shown = [item for each in beside for item in each.evidence]
        extract, targets = condense(session.events, list(messages), self.terms.max_bytes, shown)
        taken = {message.key for each in beside for message in each.messages.values()}
        if beside and (
            len(targets) < len(said)
            or len(taken) + len(said) > _SHARED_MESSAGES
            or 2 * size_of([*shown, *extract.evidence]) > self.terms.max_bytes
            # A fork shares messages with a session in this call. Defer it, to analyse them once.
            or any(each.keys & taken for each in said)
        ):
            raise NoRoom
        own = self.catalog.entry_for(record)
        texts = (item.excerpt for item in extract.evidence if item.id in targets)
        kin = included(self.catalog, self._kin(record), self.terms.exclude)
        lessons = list_lessons(
            self.catalog, [*kin, own], own.project, texts, self.origins.goes_with(own)
        )
        return Packet(
            **dict(extract),
            record_id=record.id,
            run_id=ids.fresh("run"),
            coverage="full" if len(targets) == len(said) else "partial",
            messages={name: messages[index] for name, index in targets.items()},
            rule_language=self.terms.rule_language,
            known_lessons=lessons.listed,
            known_lessons_omitted=lessons.omitted,
            lessons_by_title=lessons.by_title(),
            checked_against=lessons.checked_against,
            submission_schema=submission_schema(),
        )

    def _lease(self, record: Record, session: Session, packet: Packet) -> Prepared:
        path = packet_path(self.catalog.root, record.id, packet.run_id)
        prompt_path = path.with_suffix(".prompt.md")
        data = packet.model_dump_json().encode()
        self.catalog.root.make(path.parent)
        # No fsync: a packet corrupted by a power cut fails its digest check and is prepared again.
        durable.write(path, data, sync=False)
        durable.write(prompt_path, packet.whole_prompt().encode(), sync=False)
        lease = Lease(
            run_id=packet.run_id,
            owner=self.terms.owner,
            by_drain=self.terms.by_drain,
            expires_at=now() + self.terms.ttl,
            packet_digest=ids.digest(data),
            source_digest=session.digest,
        )
        record.header.analysis_status, record.header.lease = "running", lease
        return Prepared(packet, path, prompt_path, lease.expires_at)

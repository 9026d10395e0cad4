"""Divides the messages that no recap has read into packets."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count

from hosts.base.agent import inert_json
from pipeline.analysis.known_lessons import Listing, list_lessons
from pipeline.analysis.prepare import Preparer
from pipeline.analysis.recap.answer import recap_schema
from pipeline.analysis.recap.instruction_lines import instruction_lines
from pipeline.analysis.recap.packet import Batch, LessonText, RecapPacket, SaidIn, ShownLine
from pipeline.analysis.recap.remarks import Remark, SessionRemarks
from pipeline.base import ids
from pipeline.base.secrets import mask
from pipeline.base.text import shorten
from pipeline.decisions.lessons import wording_of
from pipeline.sessions.exclusion import included
from pipeline.storage.entries import Entry
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.root import Root

_CONTENT_BYTES = 16_000
_CONTENT_CHARS = 400
OLDER_SESSIONS = 200
"""The most that are read again to find older messages."""
_LEAST_FOR_OLDER = 1 / 8
_MOST_FOR_OLDER = 1 / 2
"""Shares of a packet. The least lets a pattern show across the packets of a long history. The most
keeps a nightly recap of three short sessions from costing a whole packet."""

Read = Callable[[Sequence[Entry]], Iterable[SessionRemarks]]


def _size(remark: Remark) -> int:
    return len(inert_json(remark.text).encode()) + len("m000 \n")


def _first_within(remarks: Iterable[Remark], room: float) -> Iterator[Remark]:
    for remark in remarks:
        room -= _size(remark)
        if room < 0:
            return
        yield remark


def _with_content(root: Root, listing: Listing) -> Iterator[LessonText]:
    left = _CONTENT_BYTES
    for lesson, listed in zip(listing.lessons, listing.listed, strict=False):
        content = (
            shorten(mask(wording_of(root, lesson).content), _CONTENT_CHARS) if left > 0 else ""
        )
        left -= len(content.encode())
        yield LessonText(**dict(listed), content=content or None)


class Backlog:
    """The unread messages in those of a project's sessions that may be sent together."""

    def __init__(
        self,
        preparer: Preparer,
        read: Read,
        waiting: Sequence[Entry],
        recapped: Sequence[Entry],
    ) -> None:
        """`waiting` may hold unread messages, and `recapped` read ones. Both are oldest first."""
        self._catalog = preparer.catalog
        self._terms = preparer.terms
        self._origins = preparer.origins
        self._read = read
        self._project = waiting[0].project
        self._waiting = waiting
        self._recapped = list(recapped)
        self._older: deque[Remark] = deque()
        """Messages that a recap has read, newest first."""
        self._unread: deque[Remark] = deque()
        self._stamps: dict[str, int] = {}
        self.caught_up: dict[str, int] = {}
        """The stamp of each waiting session that turned out to hold no unread message."""
        known = set(" ".join(entry.recap_keys for entry in self._entries()).split())
        for session in read(waiting):
            # A fork's copies count for the first session that holds them.
            unread = [each for each in session.remarks if each.keys.isdisjoint(known)]
            known.update(each.message.key for each in unread)
            self._unread += unread
            (self._stamps if unread else self.caught_up)[session.record_id] = session.files_stamp
        self.sessions = len(self._stamps)
        """How many sessions held unread messages at the start."""

    def _entries(self) -> list[Entry]:
        return [entry for entry in self._catalog.entries() if entry.project == self._project]

    def batches(self) -> Iterator[Batch]:
        """Oldest first. Commit each before taking the next, which then lists its lessons."""
        if not self._unread:
            return
        lines = instruction_lines(self._waiting, self._origins, self._terms.exclude)
        may_send = self._origins.goes_with(self._waiting[0])
        while self._drop_forgotten():
            entries = included(self._catalog, self._entries(), self._terms.exclude)
            unread = self._take_unread()
            room = min(
                self._terms.max_bytes - sum(map(_size, unread)),
                self._terms.max_bytes * _MOST_FOR_OLDER,
            )
            explained = {key for e in entries for each in e.mentions for key, _ in each.messages}
            unexplained = (each for each in self._each_older() if each.keys.isdisjoint(explained))
            older = list(_first_within(unexplained, room))[::-1]
            said = (each.text for each in unread)
            lessons = list_lessons(self._catalog, entries, self._project, said, may_send)
            sessions = dict.fromkeys(each.record_id for each in unread)
            if len({*sessions, *(each.record_id for each in older)}) < 2 and not (
                lessons.lessons or self._unread
            ):
                # One session can show no pattern, and there is no lesson for it to repeat.
                return
            if self._unread:
                sessions.pop(self._unread[0].record_id, None)
            finished = {record_id: self._stamps[record_id] for record_id in sessions}
            remarks = _numbered([*older, *unread])
            numbered_lines = {f"i{number}": line for number, line in enumerate(lines, 1)}
            packet = self._packet(remarks, {k: v.text for k, v in numbered_lines.items()}, lessons)
            yield Batch(packet, self._project, remarks, numbered_lines, lessons, unread, finished)
            self._older.extendleft(unread)

    def _drop_forgotten(self) -> bool:
        """The user may forget a session between two calls. Return whether any message is unread."""
        gone = load_forgotten(self._catalog.root)

        def is_kept(each: Remark) -> bool:
            return each.record_id not in gone.record_ids and each.keys.isdisjoint(gone.message_keys)

        if gone.record_ids:
            self._unread = deque(filter(is_kept, self._unread))
            self._older = deque(filter(is_kept, self._older))
        return bool(self._unread)

    def _take_unread(self) -> list[Remark]:
        """All that are left if they fit, and else as many as leave room for older ones."""
        room = self._terms.max_bytes
        fitting = sum(1 for _ in _first_within(self._unread, room))
        if fitting < len(self._unread) and (self._older or self._recapped):
            fitting = sum(1 for _ in _first_within(self._unread, room * (1 - _LEAST_FOR_OLDER)))
        return [self._unread.popleft() for _ in range(max(fitting, 1))]

    def _each_older(self) -> Iterator[Remark]:
        """Newest first. A session is read again only when its messages are wanted."""
        yield from self._older
        while self._recapped:
            entry = self._recapped.pop()
            own = set(entry.recap_keys.split())
            remarks = chain.from_iterable(session.remarks for session in self._read([entry]))
            found = [each for each in remarks if each.message.key in own][::-1]
            self._older += found
            yield from found

    def _packet(
        self, remarks: dict[str, Remark], lines: dict[str, str], lessons: Listing
    ) -> RecapPacket:
        sessions = dict.fromkeys(each.record_id for each in remarks.values())
        labels = dict(zip(sessions, count(1), strict=False))
        return RecapPacket(
            run_id=ids.fresh("recap"),
            rule_language=self._terms.rule_language,
            instructions=[ShownLine(id=name, text=text) for name, text in lines.items()],
            known_lessons=list(_with_content(self._catalog.root, lessons)),
            evidence=[
                SaidIn(id=name, excerpt=each.text, session=f"s{labels[each.record_id]}")
                for name, each in remarks.items()
            ],
            submission_schema=recap_schema(),
        )


def _numbered(remarks: list[Remark]) -> dict[str, Remark]:
    """By evidence id, with each session's messages together."""
    sessions: dict[str, list[Remark]] = {}
    for remark in remarks:
        sessions.setdefault(remark.record_id, []).append(remark)
    together = chain.from_iterable(sessions.values())
    return {f"m{number}": remark for number, remark in enumerate(together, 1)}

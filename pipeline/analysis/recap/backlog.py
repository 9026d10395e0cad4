"""Divides the messages that no recap has read into packets."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

from hosts.base.agent import inert_json
from pipeline.analysis.known_lessons import Listing, list_lessons
from pipeline.analysis.prepare import Preparer
from pipeline.analysis.recap.answer import recap_schema
from pipeline.analysis.recap.instruction_lines import instruction_lines
from pipeline.analysis.recap.packet import Batch, RecapPacket, SaidIn, ShownLine
from pipeline.analysis.recap.remarks import Remark, SessionRemarks
from pipeline.base import ids
from pipeline.base.text import terms_in
from pipeline.sessions.exclusion import included
from pipeline.storage.entries import Entry
from pipeline.storage.forgotten import load_forgotten
from pipeline.storage.records import InstructionLine

OLDER_SESSIONS = 200
"""The maximum number of already recapped sessions to reread for older messages."""
_LEAST_FOR_OLDER = 1 / 8
_MOST_FOR_OLDER = 1 / 2
"""The fractions of a packet reserved for, and allowed to, already recapped messages.

The minimum lets the model find repeats across packets. The maximum keeps a small recap cheap.
"""

Read = Callable[[Sequence[Entry]], Iterable[SessionRemarks]]


def _size(remark: Remark) -> int:
    return len(inert_json(remark.text).encode()) + len("m000 \n")


def _first_within(remarks: Iterable[Remark], room: float) -> Iterator[Remark]:
    for remark in remarks:
        room -= _size(remark)
        if room < 0:
            return
        yield remark


class Backlog:
    """The unread messages in those of a project's sessions that may be sent together."""

    def __init__(
        self,
        preparer: Preparer,
        read: Read,
        waiting: Sequence[Entry],
        recapped: Sequence[Entry],
    ) -> None:
        """`waiting` sessions may have unread messages, `recapped` ones have read messages.

        Both lists are oldest first.
        """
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
        """By record id, the `files_stamp` of each waiting session that had no unread message."""
        known = set(" ".join(entry.recap_keys for entry in self._entries()).split())
        for session in read(waiting):
            # A message that forks share is assigned to the first session that contains it.
            unread = [each for each in session.remarks if each.keys.isdisjoint(known)]
            known.update(each.message.key for each in unread)
            self._unread += unread
            (self._stamps if unread else self.caught_up)[session.record_id] = session.files_stamp
        self._left = Counter(each.record_id for each in self._unread)

    def _entries(self) -> list[Entry]:
        return [entry for entry in self._catalog.entries() if entry.project == self._project]

    @cached_property
    def _lines(self) -> dict[str, InstructionLine]:
        lines = instruction_lines(self._waiting, self._origins, self._terms.exclude)
        return {f"i{number}": line for number, line in enumerate(lines, 1)}

    def next_batch(self, room: int, shown: Mapping[str, Remark]) -> Batch | None:
        """Build a batch from the oldest unread messages, or return None if no recap is needed.

        Commit each batch before taking the next, so that the next lists its lessons. `shown` has
        the messages already in the same call, by evidence id. They do not count against `room`.
        """
        if not self._drop_forgotten():
            return None
        entries = included(self._catalog, self._entries(), self._terms.exclude)
        keys = {each.message.key for each in shown.values()}
        free = [each for each in self._unread if each.keys & keys] if keys else []
        self._unread = deque(e for e in self._unread if not e.keys & keys) if free else self._unread
        unread = self._take_unread(room)
        room_left = min(room - sum(map(_size, unread)), self._terms.max_bytes * _MOST_FOR_OLDER)
        # Skip older messages as short as "yes": they state nothing that a later one could repeat.
        useful = (e for e in self._each_older() if len(terms_in(e.text)) > 1 and not e.keys & keys)
        listed = _numbered([*list(_first_within(useful, room_left))[::-1], *unread])
        remarks, taken = listed | dict(shown), [*unread, *free]
        may_send = self._origins.goes_with(self._waiting[0])
        said = (each.text for each in taken)
        lessons = list_lessons(self._catalog, entries, self._project, said, may_send)
        sessions = dict.fromkeys(each.record_id for each in remarks.values())
        from_elsewhere = (
            each.rule or any(entry.id not in sessions for entry, _ in each.members)
            for each in lessons.lessons
        )
        if len(sessions) < 2 and not (self._unread or any(from_elsewhere)):
            # Skip the call: a repeat needs a second session, or a lesson from outside this one.
            self._unread.extend(taken)
            return None
        self._left.subtract(each.record_id for each in taken)
        finished = {
            e.record_id: self._stamps[e.record_id] for e in taken if not self._left[e.record_id]
        }
        self._older.extendleft(taken)
        labels = {record_id: f"s{number}" for number, record_id in enumerate(sessions, 1)}
        packet = self._packet(listed, unread, labels, lessons)
        return Batch(packet, self._project, remarks, self._lines, lessons, taken, finished, labels)

    def _drop_forgotten(self) -> bool:
        """Drop the messages forgotten since the last call. Return whether any unread remain."""
        gone = load_forgotten(self._catalog.root)

        def is_kept(each: Remark) -> bool:
            return each.record_id not in gone.record_ids and each.keys.isdisjoint(gone.message_keys)

        if gone.record_ids:
            self._unread = deque(filter(is_kept, self._unread))
            self._older = deque(filter(is_kept, self._older))
        return bool(self._unread)

    def _take_unread(self, room: int) -> list[Remark]:
        """Take unread messages for one recap. If not all fit, keep some room for older ones."""
        fitting = sum(1 for _ in _first_within(self._unread, room))
        if fitting < len(self._unread) and (self._older or self._recapped):
            fitting = sum(1 for _ in _first_within(self._unread, room * (1 - _LEAST_FOR_OLDER)))
        return [self._unread.popleft() for _ in range(max(fitting, bool(self._unread)))]

    def _each_older(self) -> Iterator[Remark]:
        """Yield already recapped messages, newest first, rereading sessions only as needed."""
        yield from self._older
        while self._recapped:
            entry = self._recapped.pop()
            own = set(entry.recap_keys.split())
            remarks = chain.from_iterable(session.remarks for session in self._read([entry]))
            found = [each for each in remarks if each.message.key in own][::-1]
            self._older += found
            yield from found

    def _packet(
        self,
        remarks: dict[str, Remark],
        unread: list[Remark],
        labels: dict[str, str],
        lessons: Listing,
    ) -> RecapPacket:
        counted_for, new = defaultdict(list), {each.message.key for each in unread}
        for lesson in lessons.lessons[: len(lessons.listed)]:
            for key in lesson.messages():
                counted_for[key].append(lesson.id)
        return RecapPacket(
            run_id=ids.fresh("recap"),
            rule_language=self._terms.rule_language,
            instructions=[ShownLine(id=name, text=e.text) for name, e in self._lines.items()],
            known_lessons=lessons.listed,
            evidence=[
                SaidIn(
                    id=name,
                    excerpt=each.text,
                    session=labels[each.record_id],
                    counted_for=counted_for[each.message.key],
                    is_new=each.message.key in new,
                )
                for name, each in remarks.items()
            ],
            submission_schema=recap_schema(),
        )


def _numbered(remarks: list[Remark]) -> dict[str, Remark]:
    """Give the remarks the ids m1, m2 and so on, grouped by session."""
    sessions: dict[str, list[Remark]] = {}
    for remark in remarks:
        sessions.setdefault(remark.record_id, []).append(remark)
    together = chain.from_iterable(sessions.values())
    return {f"m{number}": remark for number, remark in enumerate(together, 1)}

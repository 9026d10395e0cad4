"""Chooses what a packet shows of a session, within a budget of bytes.

Messages are taken oldest first, each with what it cannot be judged without: the end of the reply
before it, the call that was stopped, and the start of the agent's reaction. What is left of the
budget goes to edits, then failures, then other calls.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import count

from hosts.agent import inert_json
from hosts.events import CUT, Event
from pipeline.analysis.limits import MAX_MESSAGES
from pipeline.analysis.packet import Covered, EditSignal, Extract, ReworkHint
from pipeline.base.secrets import mask
from pipeline.base.text import folded
from pipeline.storage.records import Evidence

_MESSAGE_BYTES = 8000
_HINTS_PER_MESSAGE = 3
_GAP_NOTE_BYTES = 44
_ID_BYTES = 40


class Rank(IntEnum):
    MESSAGE = 0
    REPLY = 1
    STOP = 2
    EDIT = 3
    FAILURE = 4
    CALL = 5


@dataclass(frozen=True)
class Piece:
    index: int
    rank: Rank
    excerpt: str
    note: str | None
    cost: int


def cut(text: str, start: int, end: int) -> str:
    """Keep this many UTF-8 bytes of each end, and mark the cut."""
    data = text.encode()
    if len(data) <= start + end + len(CUT):
        return text
    head, tail = data[:start], data[len(data) - end :]
    return (head.decode(errors="ignore") + CUT + tail.decode(errors="ignore")).strip()


def _ends(indexes: list[int], first: int, last: int) -> list[int]:
    """Those that are nearest to the messages on either side of a turn."""
    return indexes if len(indexes) <= first + last else indexes[:first] + indexes[-last:]


class _Condenser:
    def __init__(self, events: list[Event], workspace: str) -> None:
        self._events = events
        self._workspace = workspace
        self._messages = [i for i, event in enumerate(events) if event.kind == "user_text"]
        self._turns: dict[int, list[Piece]] = {}

    def piece(self, index: int, rank: Rank, start: int, end: int = 0) -> Piece:
        event = self._events[index]
        # Masking comes first: a secret that is cut in two no longer matches its pattern.
        text, cost = mask(event.text), _GAP_NOTE_BYTES
        if event.path:
            path = mask(event.path)
            name = path.removeprefix(self._workspace).lstrip("/\\") if self._inside(path) else path
            sides = [cut(folded(side), start, 0) for side in text.split("\n+ ", 1)]
            text = f"{name}\n" + "\n+ ".join(sides)
            cost += len(inert_json(path).encode()) + _ID_BYTES + 20
        else:
            text = cut(text if event.kind == "user_text" else folded(text), start, end)
        note = event.note and cut(mask(event.note), 300, 0)
        note = "stopped by the user" if event.stopped else note
        shown = {"id": "e0000", "kind": event.kind, "excerpt": text, "note": note or ""}
        return Piece(index, rank, text, note, cost + len(inert_json(shown).encode()))

    def _inside(self, path: str) -> bool:
        return path.startswith((self._workspace + "/", self._workspace + "\\"))

    def message(self, index: int, budget: int) -> Piece:
        size = _MESSAGE_BYTES
        while True:
            piece = self.piece(index, Rank.MESSAGE, size * 3 // 5, size * 2 // 5)
            if piece.cost <= budget or size < 100:
                return piece
            size = size * 3 // 4

    def around(self, index: int) -> Iterator[Piece]:
        """The turns before and after a message, and the message that started the first."""
        place = bisect_left(self._messages, index)
        # Messages in a row share the agent's turn that came before them all.
        first = place
        while (
            first and place - first < 3 and self._messages[first - 1] == self._messages[first] - 1
        ):
            first -= 1
        for turn in (first, place + 1):
            if turn not in self._turns:
                self._turns[turn] = list(self._turn(turn))
            yield from self._turns[turn]
        for earlier in self._messages[max(first - 1, 0) : place]:
            yield self.piece(earlier, Rank.STOP, 400, 200)

    def _turn(self, number: int) -> Iterator[Piece]:
        """What is worth showing of the events before message `number` and after the one before."""
        start = self._messages[number - 1] + 1 if number else 0
        stop = self._messages[number] if number < len(self._messages) else len(self._events)
        kinds: dict[str, list[int]] = {}
        for index in range(start, stop):
            event = self._events[index]
            stopped = event.stopped or event.kind in ("interrupt", "approval")
            kinds.setdefault("stop" if stopped else event.kind, []).append(index)
        replies = kinds.get("assistant_text", [])
        if replies:
            answered = number < len(self._messages)
            yield self.piece(replies[-1], Rank.REPLY, 300, 900 if answered else 200)
        if len(replies) > 1:
            yield self.piece(replies[0], Rank.STOP, 220)
        for index in _ends(kinds.get("stop", []), 2, 6):
            yield self.piece(index, Rank.STOP, 300)
        for index in self._edits(kinds.get("file_edit", [])):
            yield self.piece(index, Rank.EDIT, 80)
        for index in _ends(kinds.get("tool_result", []), 1, 1):
            yield self.piece(index, Rank.FAILURE, 120, 80)
        for index in _ends(kinds.get("tool_call", []), 2, 3):
            yield self.piece(index, Rank.CALL, 110)

    def _edits(self, indexes: list[int]) -> list[int]:
        if len(indexes) <= 8:
            return indexes
        last = {(self._events[i].path, self._events[i].succeeded): i for i in indexes}
        return _ends(sorted(last.values()), 4, 5)


def condense(
    events: list[Event], wanted: list[int], workspace: str, max_bytes: int
) -> tuple[Extract, dict[str, int]]:
    """The extract for the first of the wanted messages, and those messages by evidence id."""
    condenser = _Condenser(events, workspace)
    chosen: dict[int, Piece] = {}
    optional: dict[int, Piece] = {}
    targets: list[int] = []
    left = max_bytes - 100
    for index in wanted[:MAX_MESSAGES]:
        message = condenser.message(index, max_bytes * 2 // 3)
        context = {p.index: p for p in condenser.around(index) if p.index not in chosen}
        needed = {i: piece for i, piece in context.items() if piece.rank <= Rank.STOP}
        cost = message.cost + _ID_BYTES + sum(piece.cost for piece in needed.values())
        if cost > left and targets:
            break
        targets.append(index)
        chosen[index] = message
        optional |= context
        left -= message.cost + _ID_BYTES
        left = _fill(chosen, needed, left)
    _fill(chosen, optional, left)
    extract, ids = _extract(events, chosen, targets)
    # Hints repeat what the edits say, so they are the first to go.
    while extract.rework_hints and len(inert_json(extract.model_dump()).encode()) > max_bytes:
        del extract.rework_hints[len(extract.rework_hints) // 2 :]
    return extract, {ids[index]: index for index in targets}


def _fill(chosen: dict[int, Piece], offered: dict[int, Piece], left: int) -> int:
    for piece in sorted(offered.values(), key=lambda piece: (piece.rank, piece.index)):
        if piece.index not in chosen and piece.cost <= left:
            chosen[piece.index] = piece
            left -= piece.cost
    return left


def _extract(
    events: list[Event], chosen: dict[int, Piece], targets: list[int]
) -> tuple[Extract, dict[int, str]]:
    numbers = {"u": count(1), "e": count(1)}
    ids: dict[int, str] = {}
    evidence, signals = [], []
    previous = -1
    for index in sorted(chosen):
        event, piece = events[index], chosen[index]
        letter = "u" if event.kind == "user_text" else "e"
        ids[index] = f"{letter}{next(numbers[letter])}"
        gap = index - previous - 1
        note = (
            "; ".join(filter(None, (f"after {gap} omitted" if gap else None, piece.note))) or None
        )
        evidence.append(Evidence(id=ids[index], kind=event.kind, excerpt=piece.excerpt, note=note))
        if event.path:
            path = mask(event.path)
            signals.append(EditSignal(evidence_id=ids[index], path=path, success=event.succeeded))
        previous = index
    coverage = [Covered(evidence_id=ids[index]) for index in targets]
    hints = list(_hints(evidence, signals, {each.evidence_id for each in coverage}))
    extract = Extract(
        evidence=evidence, user_coverage=coverage, edit_signals=signals, rework_hints=hints
    )
    return extract, ids


def _hints(
    evidence: list[Evidence], signals: list[EditSignal], targets: set[str]
) -> Iterator[ReworkHint]:
    paths = {signal.evidence_id: signal.path for signal in signals if signal.success}
    latest: dict[str, str] = {}
    earlier: dict[str, str] = {}
    anchor, room = "", 0
    for item in evidence:
        if item.kind == "user_text":
            anchor, earlier = item.id, dict(latest)
            room = _HINTS_PER_MESSAGE if item.id in targets else 0
        elif path := paths.get(item.id):
            if room and path in earlier:
                room -= 1
                yield ReworkHint(anchor=anchor, path=path, before=earlier.pop(path), after=item.id)
            latest[path] = item.id

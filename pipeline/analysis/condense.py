"""Chooses which parts of a session to show the model, within a budget of bytes.

Messages are taken oldest first, each with its essential context: the end of the reply before it,
and any tool call that the user stopped. The remaining budget goes to the names of edited files,
then a failed call, then the last commands.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import count
from typing import cast

from hosts.base.agent import inert_json
from hosts.base.events import CUT, RUN, Event, EventKind
from pipeline.analysis.packet import EditSignal, Extract, ReworkHint
from pipeline.analysis.question import Covered
from pipeline.base.paths import last_name
from pipeline.base.secrets import mask
from pipeline.base.text import folded
from pipeline.storage.records import Evidence

_MAX_MESSAGES = 60
_MESSAGE_BYTES = 8000
_HINTS_PER_MESSAGE = 3
_ID_BYTES = 40


class Rank(IntEnum):
    MESSAGE = 0
    REPLY = 1
    STOP = 2
    EDIT = 3
    CALL = 4


@dataclass(frozen=True)
class Piece:
    index: int
    rank: Rank
    excerpt: str
    note: str | None
    cost: int


def cut(text: str, start: int, end: int) -> str:
    """Keep the first `start` and last `end` UTF-8 bytes, with a marker in place of the rest."""
    data = text.encode()
    if len(data) <= start + end + len(CUT):
        return text
    head, tail = data[:start], data[len(data) - end :]
    return (head.decode(errors="ignore") + CUT + tail.decode(errors="ignore")).strip()


def _ends(indexes: list[int], first: int, last: int) -> list[int]:
    """The first few and the last few of these indexes."""
    return indexes if len(indexes) <= first + last else indexes[:first] + indexes[-last:]


class _Condenser:
    def __init__(self, events: list[Event]) -> None:
        self._events = events
        self._messages = [i for i, event in enumerate(events) if event.kind == "user_text"]
        self._turns: dict[int, list[Piece]] = {}

    def piece(self, index: int, rank: Rank, start: int, end: int = 0) -> Piece:
        event = self._events[index]
        # Masking comes first: a secret that is cut in two no longer matches its pattern.
        text, cost = mask(event.text), 0
        note = event.note and cut(mask(event.note), 300, 0)
        if event.path:
            text = last_name(mask(event.path))
            cost = len(inert_json(mask(event.path)).encode()) + _ID_BYTES + 20
            note = "failed" if event.succeeded is False else None
        else:
            text = cut(text if event.kind == "user_text" else folded(text), start, end)
        note = "stopped by the user" if event.stopped else note
        shown = {"id": "e0000", "kind": event.kind, "excerpt": text, "note": note or ""}
        return Piece(index, rank, text, note, cost + len(inert_json(shown).encode()))

    def message(self, index: int, budget: int) -> Piece:
        size = _MESSAGE_BYTES
        while True:
            piece = self.piece(index, Rank.MESSAGE, size * 3 // 5, size * 2 // 5)
            if piece.cost <= budget or size < 100:
                return piece
            size = size * 3 // 4

    def around(self, index: int) -> Iterator[Piece]:
        """Yield a message's context: the turns on both sides, and the messages just before it."""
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
        """The pieces of the agent's turn that ends at message `number`."""
        start = self._messages[number - 1] + 1 if number else 0
        stop = self._messages[number] if number < len(self._messages) else len(self._events)
        kinds: dict[str, list[int]] = {}
        for index in range(start, stop):
            event = self._events[index]
            stopped = event.stopped or event.kind in ("interrupt", "approval")
            kinds.setdefault("stop" if stopped else event.kind, []).append(index)
        answered = number < len(self._messages)
        for index in kinds.get("assistant_text", [])[-1:]:
            yield self.piece(index, Rank.REPLY, 0, 400 if answered else 150)
        for index in _ends(kinds.get("stop", []), 2, 6):
            yield self.piece(index, Rank.STOP, 160)
        edits = kinds.get("file_edit", [])
        last = {(self._events[i].path, self._events[i].succeeded): i for i in edits}
        for index in _ends(sorted(last.values()), 2, 2):
            yield self.piece(index, Rank.EDIT, 0)
        commands = [i for i in kinds.get("tool_call", []) if self._events[i].text.startswith(RUN)]
        for index in commands[-2:] if answered else ():
            yield self.piece(index, Rank.CALL, 70)


def condense(
    events: list[Event], wanted: list[int], max_bytes: int, beside: Sequence[Evidence] = ()
) -> tuple[Extract, dict[str, int]]:
    """Condense as many of the wanted messages as fit. Also return their indexes by evidence id.

    `beside` is other sessions' evidence in the same call. New ids are numbered after its ids.
    """
    condenser = _Condenser(events)
    chosen: dict[int, Piece] = {}
    optional: dict[int, Piece] = {}
    targets: list[int] = []
    left = max_bytes - 100
    for index in wanted[:_MAX_MESSAGES]:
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
    extract, ids = _extract(events, chosen, targets, beside)
    # If over budget, drop rework hints, since they can be derived from the edits.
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
    events: list[Event], chosen: dict[int, Piece], targets: list[int], beside: Sequence[Evidence]
) -> tuple[Extract, dict[int, str]]:
    numbers = {key: count(1 + sum(each.id[0] == key for each in beside)) for key in "ue"}
    ids: dict[int, str] = {}
    evidence, signals = [], []
    for index in sorted(chosen):
        event, piece = events[index], chosen[index]
        letter = "u" if event.kind == "user_text" else "e"
        ids[index] = f"{letter}{next(numbers[letter])}"
        evidence.append(
            Evidence(
                id=ids[index],
                kind=cast(EventKind, event.kind),
                excerpt=piece.excerpt,
                note=piece.note,
            )
        )
        if event.path:
            path = mask(event.path)
            signals.append(EditSignal(evidence_id=ids[index], path=path, success=event.succeeded))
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

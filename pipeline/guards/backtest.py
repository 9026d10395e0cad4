"""The back-test: what guards would have done in past sessions, and how often they interrupt."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from hosts.base.events import clip
from pipeline.base.secrets import mask
from pipeline.base.text import folded
from pipeline.guards.replay import Hit, Replayed

MOST_INTERRUPTED = 0.1
"""The share of turns that a project's guards should interrupt at most."""
MOST_REMINDERS = 2
"""The most reminders that a project's guards should give per turn, on average."""
_OFTEN_HITS = 10
_EXAMPLE_CHARS = 200
SAME_MOMENT = 0.01
"""A saying and a prompt are the same message if they are less than this many seconds apart."""


class SaidAt(NamedTuple):
    """One time that the user said a rule."""

    session_id: str
    at: float
    form: Literal["correction", "advance", "unknown"] = "unknown"
    """A "correction" is about the previous turn. An "advance" instruction is about the next."""


@dataclass(frozen=True)
class Example:
    host: str
    session_id: str
    transcript_path: str
    line: int
    at: datetime
    text: str
    """What matched, with its secrets masked."""


@dataclass
class BackTest:
    sessions_read: int = 0
    turns: int = 0
    calls: int = 0
    unchecked: int = 0
    """Calls too large to check, which the hook lets through."""
    hits: int = 0
    """Calls, prompts and ends of turns that matched."""
    sessions: int = 0
    """Sessions with a hit."""
    turns_acted_in: int = 0
    interruptions: int = 0
    """Calls that were refused, plus turns in which the agent was made to keep working."""
    refusals: int = 0
    reminders: int = 0
    corrections: int = 0
    """How often the user said the rule in these sessions."""
    corrections_preceded: int = 0
    late_sayings: int = 0
    """How many of `corrections` came after the rule had already been said in two sessions."""
    reached: int = 0
    """How many of `late_sayings` were about a turn in which the guard fired."""
    examples: list[Example] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def interrupts_too_often(self) -> bool:
        return self.interruptions > MOST_INTERRUPTED * max(self.turns, _OFTEN_HITS)


def late(sayings: Iterable[SaidAt]) -> list[SaidAt]:
    """Return the statements of a rule that came after it was first stated in a second session."""
    ordered = sorted(sayings, key=lambda each: each.at)
    others = (n for n, each in enumerate(ordered) if each.session_id != ordered[0].session_id)
    return ordered[next(others, len(ordered)) + 1 :]


def is_reached(said: SaidAt, session: Replayed, guard_ids: Collection[str]) -> bool:
    """Whether one of the guards fired in the turn that the user's message is about.

    That is the previous turn for a correction, the next for an advance instruction, else either.
    """
    idle = {at for at in session.idle_prompts if abs(at - said.at) >= SAME_MOMENT}
    starts = [-math.inf, -math.inf, *(at for at in session.prompts if at not in idle), math.inf]
    place = bisect_right(starts, said.at + SAME_MOMENT) - 1
    starts_a_turn = abs(starts[place] - said.at) < SAME_MOMENT
    moment = starts[place] if starts_a_turn else said.at
    first = moment if said.form == "advance" else starts[place - starts_a_turn]
    last = moment if said.form == "correction" else starts[place + 1]
    acts = (hit for hit in session.hits if hit.act and hit.guard_id in guard_ids)
    return any(first <= hit.at < last for hit in acts)


def _example(session: Replayed, hit: Hit) -> Example:
    # Shorten by cutting out the middle, since flags often follow a long commit message.
    at, text = datetime.fromtimestamp(hit.at, UTC), clip(folded(mask(hit.subject)), _EXAMPLE_CHARS)
    return Example(session.host, session.session_id, hit.path, hit.line, at, text)


def _warnings(result: BackTest) -> list[str]:
    if not (result.calls or result.turns):
        return [
            "No session was found in the time that was searched, so nothing is known of this "
            "guard. `sca guard test` and `propose` look further back with --since."
        ]
    if result.interruptions >= _OFTEN_HITS and result.interrupts_too_often:
        return [
            f"This would have interrupted very often: {result.interruptions:,} times in "
            f"{result.turns:,} turns. Narrow it if the examples are no mistakes, or only remind."
        ]
    return []


def back_test(
    sessions: Sequence[Replayed],
    guard_ids: Collection[str],
    sayings: Sequence[SaidAt] = (),
    examples: int = 10,
) -> BackTest:
    """Add up what these guards did together. An event that a fork has copied counts once.

    The examples are spread over all hits, newest first.
    """
    result = BackTest()
    seen: set[str] = set()
    found: dict[tuple[str, str, bool], tuple[Replayed, Hit]] = {}
    for session in sessions:
        turns, calls = session.turns - seen, session.calls - seen
        seen |= turns | calls
        result.sessions_read += bool(turns or calls)
        result.turns += len(turns)
        result.calls += len(calls)
        result.unchecked += len(session.unchecked & calls)
        for hit in session.hits:
            if hit.guard_id in guard_ids:
                found.setdefault((hit.guard_id, hit.key, hit.is_early), (session, hit))
    hits = [hit for _, hit in found.values()]
    interrupted = {hit.key for hit in hits if hit.act == "interrupt"}
    matches = sorted((e for e in found.values() if not e[1].is_early), key=lambda e: -e[1].at)
    result.hits = len({hit.key for _, hit in matches})
    result.sessions = len({session.session_id for session, _ in matches})
    result.turns_acted_in = len({hit.turn for hit in hits if hit.act} & seen)
    result.interruptions, result.refusals = len(interrupted), len(interrupted & seen)
    result.reminders = sum(hit.act == "remind" for hit in hits)
    by_id = {session.session_id: session for session in sessions}
    known = (each for each in sayings if each.session_id in by_id)
    reach = {each: is_reached(each, by_id[each.session_id], guard_ids) for each in known}
    of_late = [reach[each] for each in late(sayings) if each in reach]
    result.corrections, result.corrections_preceded = len(reach), sum(reach.values())
    result.late_sayings, result.reached = len(of_late), sum(of_late)
    shown = min(examples, len(matches))
    result.examples = [_example(*matches[n * len(matches) // shown]) for n in range(shown)]
    result.warnings = _warnings(result)
    return result

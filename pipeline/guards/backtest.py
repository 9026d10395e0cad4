"""The back-test: what a guard would have done in past sessions, by the hook's own matcher."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from hosts.base.calls import Edit
from hosts.base.events import PastCall, clip
from pipeline.base.secrets import mask
from pipeline.base.text import folded
from pipeline.guards.bash.words import Command, TooComplex
from pipeline.guards.matcher import Checkout, CompiledGuard, Match, Step, actions_of, steps_of
from pipeline.guards.session_state import Origin, SessionState

_CALLS_BEFORE_CORRECTION = 30
"""A hit precedes a correction if it is among this many calls before it."""
_OFTEN_HITS = 10
_OFTEN_SHARE_OF_CALLS = 0.05
_EXAMPLE_CHARS = 200

TopOf = Callable[[str], str | None]
"""Given a path, the top of the project's checkout that held it, or None if none did."""


class TimedCall(NamedTuple):
    at: float
    path: str
    """Of the transcript."""
    past: PastCall
    line: int
    failed: bool
    actions: Sequence[Command | Edit] | None = None
    """Those to check for the guard under test, if they were parsed as the transcript was read."""


class PastSession(NamedTuple):
    host: str
    id: str
    calls: list[TimedCall]
    """Its own and its subagents', in the order of time."""


class SaidAt(NamedTuple):
    """When the user said a rule, and in which session."""

    session_id: str
    at: float


@dataclass(frozen=True)
class Example:
    host: str
    session_id: str
    transcript_path: str
    line: int
    at: datetime
    text: str
    """The command that matched, or the path and the added line. Secrets are masked."""


@dataclass
class BackTest:
    calls: int = 0
    sessions_read: int = 0
    hits: int = 0
    """Calls that matched."""
    refusals: int = 0
    """Hits that would have been refused. A `pause` lets those of the next ten minutes through."""
    sessions: int = 0
    """Sessions with a hit."""
    unchecked: int = 0
    """Calls too large to check, which the hook lets through."""
    corrections: int = 0
    """How often the user said the rule in these sessions."""
    corrections_preceded: int = 0
    examples: list[Example] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _steps(timed: TimedCall, guard: CompiledGuard, top_of: TopOf) -> list[Step]:
    past = timed.past
    actions = actions_of(past.call, (guard,)) if timed.actions is None else timed.actions

    def locate(path: str) -> list[Checkout]:
        if (top := top_of(path)) is None:
            return []
        # A transcript records the branch of the session's own checkout only.
        return [Checkout(top, past.branch if top == top_of(past.call.cwd) else None, (guard,))]

    return steps_of(actions, locate)


class _Replay:
    """Adds up the back-test, one session at a time."""

    def __init__(self, guard: CompiledGuard, top_of: TopOf) -> None:
        self.guard, self.top_of = guard, top_of
        self.result = BackTest()
        self.hits: list[tuple[PastSession, TimedCall, str]] = []
        self._first_seen_in: dict[str, str] = {}

    def _is_copy(self, call: TimedCall) -> bool:
        """A fork or a resumed session starts with a copy of its parent's calls."""
        name = call.past.id
        return bool(name) and self._first_seen_in.setdefault(name, call.path) != call.path

    def replay(self, session: PastSession) -> list[bool]:
        """Count a session's calls. Return for each of them whether it matched."""
        result, state, matched = self.result, SessionState({}, {}), []
        failed: set[str] = set()
        calls_before, hits_before = result.calls, result.hits
        for call in session.calls:
            counts = not self._is_copy(call)
            result.calls += counts
            try:
                steps = _steps(call, self.guard, self.top_of)
            except TooComplex:
                steps = []
                result.unchecked += counts
            if not steps:
                matched.append(False)
                continue
            origin = Origin(call.at, call.path, str(len(matched)))
            if call.failed:
                failed.add(origin.call_id)
            match = Match(steps, state, origin, lambda _, call_id: call_id in failed)
            # The call did run, since no guard was there to refuse it.
            match.note_that_it_ran()
            matched.append(bool(match.hits))
            if match.hits and counts:
                result.hits += 1
                result.refusals += len(match.refusals(partial(str, call.past.reply_id)))
                self.hits.append((session, call, match.hits[0].subject))
        result.sessions_read += result.calls > calls_before
        result.sessions += result.hits > hits_before
        return matched


def _example(session: PastSession, call: TimedCall, subject: str) -> Example:
    # The cut is in the middle, since flags often follow a long message.
    at, text = datetime.fromtimestamp(call.at, UTC), clip(folded(mask(subject)), _EXAMPLE_CHARS)
    return Example(session.host, session.id, call.path, call.line, at, text)


def _warnings(result: BackTest) -> list[str]:
    if not result.calls:
        return [
            "No calls of Claude Code or Codex were found in the time that was searched, so nothing "
            "is known of this guard. `sca guard test` and `propose` look further back with --since."
        ]
    is_large_share = result.hits > _OFTEN_SHARE_OF_CALLS * result.calls
    if result.hits >= _OFTEN_HITS and (is_large_share or result.refusals >= result.sessions_read):
        return [
            f"This guard would have fired very often: on {result.hits:,} of {result.calls:,} "
            f"calls, in {result.sessions:,} of {result.sessions_read:,} sessions. "
            "Read the examples, and narrow it if they are not mistakes."
        ]
    return []


def back_test(
    guard: CompiledGuard,
    sessions: Iterable[PastSession],
    top_of: TopOf,
    corrections: Sequence[SaidAt] = (),
    examples: int = 10,
) -> BackTest:
    """Replay sessions against a guard. Examples are spread over all its hits, newest first."""
    replay = _Replay(guard, top_of)
    result = replay.result
    for session in sessions:
        matched = replay.replay(session)
        for correction in (each for each in corrections if each.session_id == session.id):
            before = sum(call.at <= correction.at for call in session.calls)
            result.corrections += 1
            result.corrections_preceded += any(matched[:before][-_CALLS_BEFORE_CORRECTION:])
    hits = sorted(replay.hits, key=lambda hit: -hit[1].at)
    shown = min(examples, len(hits))
    result.examples = [_example(*hits[n * len(hits) // shown]) for n in range(shown)]
    result.warnings = _warnings(result)
    return result

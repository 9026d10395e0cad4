"""Runs the matcher over one past session, for any number of guards at once."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from hosts.base.calls import full_path
from hosts.base.events import PastCall, clip
from pipeline.guards.bash.words import TooComplex
from pipeline.guards.matcher import Act, Chance, Checkout, Matcher
from pipeline.guards.patterns import CallParser, CompiledGuard
from pipeline.guards.session_state import Caller, SessionState
from pipeline.guards.stream import PastEvent

_SUBJECT_CHARS = 4000

TopOf = Callable[[str], str | None]
"""Returns the root of the project's checkout that contained a path, or None if none did."""
Conduct = Literal["kept", "broken", "complied", "repeated", "other"]
"""The first two are what an agent did unprompted, and the others what it did after a refusal."""


class Hit(NamedTuple):
    """An event that a guard matched."""

    guard_id: str
    key: str
    """Identifies the event. Its copy in a forked session has the same key."""
    turn: str
    """The key of its turn's prompt."""
    at: float
    path: str
    line: int
    subject: str
    act: Act
    is_early: bool


class Replayed(NamedTuple):
    host: str
    session_id: str
    prompts: list[float]
    """When each turn started."""
    idle_prompts: set[float]
    """The times of the prompts after which the agent did nothing, such as `/context`."""
    turns: set[str]
    """The keys of the turns in which the agent did something."""
    calls: set[str]
    unchecked: set[str]
    """The calls that were too large to check."""
    hits: list[Hit]
    conduct: dict[tuple[str, str], tuple[float, Conduct]]
    """Maps (guard id, event or turn key) to (time, outcome)."""


class _Replay:
    def __init__(self, result: Replayed, guards: Sequence[CompiledGuard], top_of: TopOf) -> None:
        self._result, self._guards, self._top_of = result, guards, top_of
        self._parser = CallParser(guards)
        self._matcher = Matcher(SessionState(), self._locate, lambda *_: False)
        self._branches: dict[str | None, str | None] = {}
        self._turn = f"{result.session_id} start"
        self._counted_by_turn = [g for g in guards if not (g.is_narrowed or g.finish or g.asked)]
        """Guards that forbid an action outright. They are scored once per turn, not per call."""
        self._kinds_in_turn: set[tuple[bool, bool]] = set()
        self._reply_ids: dict[str, str] = {}
        self._interrupted: dict[tuple[str, str], tuple[str, str | None]] = {}
        """Maps (guard id, agent id) to (id of the reply refused in this turn, outcome key).
        The key is that of the `conduct` entry to update, or None once the agent has reacted."""

    def _locate(self, path: str) -> list[Checkout]:
        top = self._top_of(path)
        return [Checkout(top, self._branches.get(top), self._guards)] if top else []

    def take(self, event: PastEvent) -> None:
        caller = Caller(event.at, event.agent_id, event.key, event.path)
        if event.past:
            self._call(event, event.past, caller)
        elif event.moment == "prompt":
            self._turn = event.key
            self._kinds_in_turn, self._interrupted = set(), {}
            self._result.prompts.append(event.at)
            self._result.idle_prompts.add(event.at)
            chances = self._matcher.prompt(caller, full_path(event.cwd), event.text)
            self._note(event, f"{event.key} prompt", chances)
        elif event.moment == "finish":
            self._count_turn()
            self._reply_ids[""] = f"{self._turn} {event.at}"
            self._note(event, f"{self._turn} finish", self._matcher.finish(caller))
        elif event.moment == "compaction":
            self._matcher.compaction(event.agent_id)
        else:
            self._interruption(event)

    def _count_turn(self) -> None:
        self._result.turns.add(self._turn)
        self._result.idle_prompts.difference_update(self._result.prompts[-1:])

    def _call(self, event: PastEvent, past: PastCall, caller: Caller) -> None:
        call, result = past.call, self._result
        key = event.key
        while key in result.calls:
            # Several calls made by one script share an id, so make the key unique.
            key += "+"
        result.calls.add(key)
        self._count_turn()
        # A transcript records the branch of the session's own checkout only.
        self._branches = {self._top_of(call.cwd): past.branch}
        self._reply_ids[event.agent_id] = past.reply_id or key
        if (kind := (bool(call.command), bool(call.edits))) not in self._kinds_in_turn:
            self._kinds_in_turn.add(kind)
            for guard in self._counted_by_turn:
                if (guard.runs and call.command) or (guard.edits and call.edits) or guard.uses:
                    result.conduct.setdefault((guard.id, self._turn), (event.at, "kept"))
        try:
            actions = self._parser.actions_of(call)
        except TooComplex:
            result.unchecked.add(key)
            return
        if actions:
            caller, reply_id = caller._replace(call_id=key), partial(str, past.reply_id)
            self._note(event, key, self._matcher.call(caller, actions, reply_id, not event.failed))
            self._matcher.result(key, event.failed)

    def _note(self, event: PastEvent, key: str, chances: Iterable[Chance]) -> None:
        for each in chances:
            if each.matches and (each.act or not each.is_early):
                subject = clip(each.subject or _summary(event), _SUBJECT_CHARS)
                place = key, self._turn, event.at, event.path, event.line
                self._result.hits.append(
                    Hit(each.guard.id, *place, subject, each.act, each.is_early)
                )
            if not each.is_early:
                self._judge(event, key, each)

    def _judge(self, event: PastEvent, key: str, chance: Chance) -> None:
        """Record the outcome of an event at which a rule could be kept or broken.

        It is kept/broken, or complied/repeated if the guard refused an earlier reply in this turn.
        """
        conduct, guard = self._result.conduct, chance.guard
        who = guard.id, event.agent_id
        refused_reply, unsettled = self._interrupted.get(who, ("", None))
        if refused_reply in ("", self._reply_ids.get(event.agent_id)):
            key = self._turn if guard in self._counted_by_turn else key
            conduct[guard.id, key] = event.at, "broken" if chance.matches else "kept"
        elif unsettled:
            conduct[guard.id, unsettled] = event.at, "repeated" if chance.matches else "complied"
            self._interrupted[who] = refused_reply, None

    def _interruption(self, event: PastEvent) -> None:
        reply_id = self._reply_ids.get(event.agent_id, "")
        key = f"{reply_id} interruption"
        self._interrupted[event.text, event.agent_id] = reply_id, key
        # An agent that never tries a forbidden step again has complied.
        is_outright = any(guard.id == event.text for guard in self._counted_by_turn)
        self._result.conduct[event.text, key] = event.at, "complied" if is_outright else "other"


def _summary(event: PastEvent) -> str:
    if event.past is None:
        return "the end of the turn"
    return event.past.call.command or " ".join(edit.path for edit in event.past.call.edits)


def replay(
    host: str,
    session_id: str,
    events: Iterable[PastEvent],
    guards: Sequence[CompiledGuard],
    top_of: TopOf,
) -> Replayed:
    """`events` are the session's own and its subagents', in the order of time."""
    result = Replayed(host, session_id, [], set(), set(), set(), set(), [], {})
    session = _Replay(result, guards, top_of)
    for event in events:
        session.take(event)
    return result

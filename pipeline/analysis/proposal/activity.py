"""What a model may be shown of a project's past sessions, to write guards that fit them."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile, zip_longest
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from hosts.base.calls import ToolCall
from hosts.base.events import RUN, clip
from pipeline.base.secrets import mask
from pipeline.guards.backtest import SAME_MOMENT, SaidAt
from pipeline.guards.bash.shell import steps_in
from pipeline.guards.bash.words import Command, TooComplex
from pipeline.guards.replay import TopOf
from pipeline.guards.stream import PastEvent

_WORD = re.compile(r"[^\W_]{2,}")
_PLAIN_WORD = re.compile(r"[a-z][a-z:_-]*")
_KEPT_CHARS = 2000
_COMMONEST = 45
_LOOKS_ONLY = frozenset(
    [
        "cat",
        "cd",
        "cut",
        "echo",
        "find",
        "grep",
        "head",
        "ls",
        "printf",
        "rg",
        "sed",
        "sleep",
        "sort",
        "tail",
        "test",
        "tr",
        "true",
        "uniq",
        "wc",
    ]
)

Kind = Literal["user_text", "tool_call", "file_edit"]


class Deed(NamedTuple):
    """A user's prompt, or one tool call or file edit by the agent."""

    kind: Kind
    at: float
    path: str
    line: int
    text: str
    names: tuple[str, ...] = ()
    """The commands that it runs, the kinds of file that it edits, or the skill that it uses."""

    @property
    def first_line(self) -> str:
        return self.text.partition("\n")[0]


def _command_names(call: ToolCall) -> Iterator[str]:
    with suppress(TooComplex):
        for step in steps_in(call.command, call.cwd):
            if isinstance(step, Command) and step.program not in _LOOKS_ONLY:
                plain = takewhile(_PLAIN_WORD.fullmatch, step.arguments[:2])
                yield " ".join([RUN + step.program, *plain])


def _file_kind(path: str) -> str:
    file = PurePosixPath(path)
    ending = re.search(r"([._](test|spec))?\.\w+$", file.name)
    name = f"*{ending[0]}" if ending and file.parent.parts else file.name
    return "edit: " + "/".join(
        [*file.parent.parts[:2], *["**"] * bool(file.parent.parts[2:]), name]
    )


def deeds_in(events: Iterable[PastEvent], top_of: TopOf) -> Iterator[Deed]:
    for event in events:
        place, call = (event.at, event.path, event.line), event.past and event.past.call
        if event.moment == "prompt" and event.text:
            yield Deed("user_text", *place, event.text)
        elif call and call.uses:
            yield Deed("tool_call", *place, f"use: {call.uses}", (f"use: {call.uses}",))
        elif call and call.command:
            yield Deed("tool_call", *place, RUN + call.command, tuple(_command_names(call)))
        for edit in call.edits if call else ():
            if top := top_of(edit.path):
                path = edit.path[len(top) :].lstrip("/")
                added = "".join(f"\n+{line}" for line in edit.added_lines())
                text = clip(mask(f"edit: {path}{added}"), _KEPT_CHARS)
                yield Deed("file_edit", *place, text, (_file_kind(path),))


def _without_idle_commands(deeds: list[Deed]) -> list[Deed]:
    """Drop bare slash commands that led to no tool call. Some apps send one on every turn."""
    return [
        deed
        for deed, after in zip_longest(deeds, deeds[1:])
        if not (re.fullmatch(r"/\S+", deed.text) and (after is None or after.kind == "user_text"))
    ]


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text.lower())}


class Activity:
    """The prompts and tool calls that may be shown to the model, by session id."""

    def __init__(self, sessions: dict[str, list[Deed]]) -> None:
        self._sessions = {name: _without_idle_commands(own) for name, own in sessions.items()}
        deeds = [deed for own in self._sessions.values() for deed in own]
        self.turns = sum(each.kind == "user_text" for each in deeds)
        self._places = {(each.path, each.line) for each in deeds}
        calls = (each for each in deeds if each.kind != "user_text")
        self._by_start = {each.first_line[:100]: each for each in calls}

    def shows(self, path: str, line: int) -> bool:
        return (path, line) in self._places

    def commonest(self) -> list[tuple[str, int]]:
        """List what the agent does most, each with the number of turns in which it did so."""
        turns: Counter[str] = Counter()
        for deeds in self._sessions.values():
            seen: set[str] = set()
            for deed in deeds:
                seen = set() if deed.kind == "user_text" else seen
                turns.update(sorted(set(deed.names) - seen))
                seen.update(deed.names)
        kinds = (RUN, "edit: ", "use: ")
        ranked = [[e for e in turns.most_common() if e[0].startswith(kind)] for kind in kinds]
        return [each for own in ranked for each in own[:_COMMONEST]]

    def around(self, said: SaidAt) -> tuple[list[Deed], list[Deed]]:
        """Return the turn before the message `said`, with its prompt, and the calls after it."""
        deeds = self._sessions.get(said.session_id, [])
        place = bisect_left(deeds, said.at - SAME_MOMENT, key=lambda each: each.at)
        start = next((n for n in reversed(range(place)) if deeds[n].kind == "user_text"), 0)
        later = dropwhile(lambda each: each.kind == "user_text", deeds[place:])
        return deeds[start:place], list(takewhile(lambda each: each.kind != "user_text", later))

    def message_at(self, said: SaidAt) -> str:
        deeds = self._sessions.get(said.session_id, [])
        own = (e for e in deeds if e.kind == "user_text" and abs(e.at - said.at) < SAME_MOMENT)
        return next((each.text for each in own), "")

    def related(self, rule: str, most: int) -> Sequence[Deed]:
        """Return the calls whose first line shares most words with `rule`, weighting rare words."""
        wanted = _words(rule)
        shared = {e: tuple(sorted(_words(e.partition(" ")[2]) & wanted)) for e in self._by_start}
        counts = Counter(word for words in shared.values() for word in words)

        def score(start: str) -> float:
            return sum(math.log(1 + len(shared) / counts[word]) for word in shared[start])

        # Take at most two calls per set of shared words, so similar calls do not fill the list.
        taken: Counter[tuple[str, ...]] = Counter()
        best = []
        for start in sorted(filter(shared.get, shared), key=lambda each: (-score(each), each)):
            taken[shared[start]] += 1
            best += [self._by_start[start]] * (taken[shared[start]] <= 2)
        return best[:most]

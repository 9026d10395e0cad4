"""The packet for a guard: the rule, the user's own words, and real calls from around them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from hosts.base.agent import inert_json
from hosts.base.events import RUN, clip
from pipeline.analysis.proposal.answer import GuardProposal
from pipeline.analysis.question import Question
from pipeline.base.model import Model
from pipeline.base.schema import compact_schema
from pipeline.base.secrets import mask
from pipeline.guards.backtest import TimedCall, TopOf

_MAX_QUOTES = 8
_CALLS_BEFORE = 12
_CALLS_AFTER = 8
_RELATED_CALLS = 30
_QUOTE_CHARS = 800
_CALL_CHARS = 300
_FILES_OF_A_PATCH = 5
_WORD = re.compile(r"[^\W_]{2,}")
_ELSEWHERE = "other calls"

Kind = Literal["user_text", "tool_call", "file_edit"]


class Quote(NamedTuple):
    """One time that the user said the rule."""

    text: str
    at: float
    calls: Sequence[TimedCall]
    """All those of its session. Empty if its transcript is gone."""


class Shown(Model):
    id: str
    kind: Kind
    excerpt: str
    group: str
    branch: str | None = None


class GuardPacket(Question):
    instructions_file = "guard.md"
    kind: Literal["guard"] = "guard"
    rule: str
    evidence: list[Shown]

    def prompt(self) -> str:
        """Each text is a JSON string on one line, so that none can pose as a heading."""
        lines = ["## The rule", inert_json(self.rule)]
        for group, items in groupby(self.evidence, lambda each: each.group):
            lines.append(f"\n## {group.capitalize()}")
            branch = None
            for each in items:
                if each.branch and each.branch != branch:
                    branch = each.branch
                    lines.append(f"branch {inert_json(branch)}")
                speaker = "USER" if each.kind == "user_text" else "agent"
                lines.append(f"{speaker} {inert_json(each.excerpt)}")
        return "\n".join(lines) + "\n"


def _call_text(timed: TimedCall, top_of: TopOf) -> str:
    """A call as a guard sees it. Empty for an edit outside the project's checkouts."""
    call = timed.past.call
    if not call.edits:
        return RUN + call.command
    parts = []
    for edit in call.edits[:_FILES_OF_A_PATCH]:
        if top := top_of(edit.path):
            added = "".join(f"\n+{line}" for line in edit.added_lines())
            parts.append(f"edit: {edit.path[len(top) :].lstrip('/')}{added}")
    return "\n".join(parts)


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text.lower())}


def _related(rule: str, calls: Iterable[TimedCall], top_of: TopOf) -> list[TimedCall]:
    """The calls whose first line shares most with the rule. A rare word counts for more.

    They show how the project spells the rule's commands, and what a guard must leave alone.
    """
    by_line = {_call_text(call, top_of).partition("\n")[0][:100]: call for call in calls}
    wanted = _words(rule)
    shared = {line: sorted(_words(line.partition(" ")[2]) & wanted) for line in by_line}
    counts = Counter(word for words in shared.values() for word in words)

    def score(line: str) -> float:
        return sum(math.log(1 + len(shared) / counts[word]) for word in shared[line])

    # A few calls for each set of shared words, so that one habit does not fill the list.
    taken: Counter[tuple[str, ...]] = Counter()
    best = []
    for line in sorted(filter(shared.get, shared), key=lambda line: (-score(line), line)):
        taken[tuple(shared[line])] += 1
        if taken[tuple(shared[line])] <= 3:
            best.append(by_line[line])
    return best[:_RELATED_CALLS]


def guard_packet(
    rule: str, quotes: Sequence[Quote], calls: Sequence[TimedCall], top_of: TopOf
) -> GuardPacket:
    """`calls` are all that may be sent, from any session of the project. Secrets are masked."""
    evidence: list[Shown] = []

    def show(kind: Kind, text: str, group: str, branch: str | None = None) -> None:
        excerpt = clip(mask(text), _QUOTE_CHARS if kind == "user_text" else _CALL_CHARS)
        name = f"e{len(evidence) + 1}"
        branch = branch and mask(branch)
        evidence.append(Shown(id=name, kind=kind, excerpt=excerpt, group=group, branch=branch))

    def show_calls(chosen: Iterable[TimedCall], group: str) -> None:
        for each in chosen:
            if text := _call_text(each, top_of):
                kind: Kind = "file_edit" if each.past.call.edits else "tool_call"
                show(kind, text, group, None if group == _ELSEWHERE else each.past.branch)

    latest = sorted(quotes, key=lambda quote: quote.at)[-_MAX_QUOTES:]
    for number, quote in enumerate(latest, 1):
        group = f"occasion {number}"
        place = sum(call.at <= quote.at for call in quote.calls)
        show_calls(quote.calls[:place][-_CALLS_BEFORE:], group)
        show("user_text", quote.text, group)
        show_calls(quote.calls[place:][:_CALLS_AFTER], group)
    show_calls(_related(rule, calls, top_of), _ELSEWHERE)
    schema = compact_schema(GuardProposal)
    return GuardPacket(rule=mask(rule), evidence=evidence, submission_schema=schema)

"""The packet that asks for guards: rules, the messages that stated them, and nearby tool calls."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from pydantic import Field

from hosts.base.agent import inert_json
from pipeline.analysis.condense import cut
from pipeline.analysis.proposal.activity import Activity, Deed, Kind
from pipeline.analysis.proposal.answer import proposals_schema
from pipeline.analysis.question import Question
from pipeline.base.model import Model
from pipeline.base.secrets import mask
from pipeline.guards.backtest import BackTest, SaidAt

_MOST_SAYINGS = 14
_MOST_BYTES_FOR_A_RULE = 20_000
_CALLS_BEFORE = 10
_CALLS_AFTER = 6
_RELATED_CALLS = 8
_SAYING_BYTES = 450
_CALL_BYTES = 150
_FORMS = {"correction": ", a correction", "advance": ", said in advance", "unknown": ""}


class Subject(NamedTuple):
    """A rule that needs a guard."""

    rule_id: str
    text: str
    folder: str
    sayings: Sequence[SaidAt]
    quotes: Sequence[tuple[SaidAt, str]]
    """The `sayings` (times the user stated the rule) that may be sent, each with its quote."""

    @property
    def occasions(self) -> list[tuple[SaidAt, str]]:
        return sorted(self.quotes, key=lambda each: each[0].at)[-_MOST_SAYINGS:]


class Shown(Model):
    id: str = ""
    kind: Kind
    excerpt: str
    rule: str
    group: str


class GuardPacket(Question):
    instruction_files = ("guard.md", "guard_keys.md")
    kind: Literal["guard"] = "guard"
    rule: str
    """The first rule, for an agent command that takes one at a time."""
    rules: dict[str, str]
    evidence: list[Shown]
    turns: int
    commonest: list[tuple[str, int]]
    back_tests: list[str] = Field(default_factory=list)
    """Set when asking for a revision: each proposed guard and its results on past sessions."""

    def prompt(self) -> str:
        """Render the packet. Texts are one-line JSON strings, so none can pose as a heading."""
        lines = [f"## What the agent did in {self.turns} turns, and in how many of them"]
        lines += [f"{inert_json(name)} {turns}" for name, turns in self.commonest]
        for name, text in self.rules.items():
            lines += [f"\n## Rule {name}", inert_json(text)]
            own = (each for each in self.evidence if each.rule == name)
            for group, items in groupby(own, lambda each: each.group):
                lines.append(f"\n### {group.capitalize()}")
                for each in items:
                    speaker = "USER" if each.kind == "user_text" else "agent"
                    lines.append(f"{speaker} {inert_json(each.excerpt)}")
        if self.back_tests:
            lines += ["\n## Your guards, back-tested", *self.back_tests]
        return "\n".join(lines) + "\n"


def _telling(deeds: Iterable[Deed]) -> list[Deed]:
    """Drop prompts and commands such as `ls` or `cat`, and deduplicate by first line."""
    return list({each.first_line: each for each in deeds if each.names}.values())


def _evidence(name: str, subject: Subject, activity: Activity, room: int) -> Iterator[Shown]:
    def shown(kind: Kind, text: str, group: str, most: int = _CALL_BYTES) -> Shown:
        excerpt = cut(mask(text), most * 3 // 4, most // 4)
        return Shown(kind=kind, excerpt=excerpt, rule=name, group=group)

    def size(items: Iterable[Shown]) -> int:
        return sum(len(each.excerpt.encode()) + 12 for each in items)

    occasions, with_calls = [], []
    for number, (said, quote) in enumerate(subject.occasions, 1):
        group = f"occasion {number}{_FORMS[said.form]}"
        saying = shown("user_text", activity.message_at(said) or quote, group, _SAYING_BYTES)
        before, after = activity.around(said)
        prompt = [each for each in before[:1] if each.kind == "user_text"]
        before = [] if said.form == "advance" else prompt + _telling(before)[-_CALLS_BEFORE:]
        sides = before, _telling(after)[:_CALLS_AFTER]
        earlier, later = ([shown(e.kind, e.text, group) for e in side] for side in sides)
        occasions.append([saying])
        with_calls.append([*earlier, saying, *later])
    related = activity.related(subject.text, _RELATED_CALLS)
    others = [shown(each.kind, each.text, "other calls") for each in related]
    room -= size(others) + sum(map(size, occasions))
    for number in reversed(range(len(occasions))):
        if (cost := size(with_calls[number]) - size(occasions[number])) <= room:
            occasions[number], room = with_calls[number], room - cost
    return (each for items in (*occasions, others) for each in items)


def guard_packet(subjects: Sequence[Subject], activity: Activity, max_bytes: int) -> GuardPacket:
    """Build the packet, with the rules numbered r1, r2 and so on, and secrets masked."""
    named = {f"r{number}": each for number, each in enumerate(subjects, 1)}
    room = min(max_bytes * 9 // 10 // len(named), _MOST_BYTES_FOR_A_RULE)
    evidence = [e for name, each in named.items() for e in _evidence(name, each, activity, room)]
    for number, each in enumerate(evidence, 1):
        each.id = f"e{number}"
    return GuardPacket(
        rule=mask(subjects[0].text),
        rules={name: mask(each.text) for name, each in named.items()},
        evidence=evidence,
        turns=activity.turns,
        commonest=[(mask(name), turns) for name, turns in activity.commonest()],
        submission_schema=proposals_schema(),
    )


def back_test_report(
    subject: Subject, result: BackTest, missed: Collection[SaidAt], activity: Activity
) -> str:
    """Describe a guard's back-test for the model, quoting only matches that are in `activity`."""
    hits = (e for e in result.examples if activity.shows(e.transcript_path, e.line))
    numbers = [str(n) for n, (said, _) in enumerate(subject.occasions, 1) if said in missed]
    figures = (
        f"It acts in {result.turns_acted_in} of {result.turns} turns, with "
        f"{result.interruptions} interruptions and {result.reminders} reminders. Of the "
        f"{len(subject.occasions)} occasions, it misses: {', '.join(numbers) or 'none'}."
    )
    return "\n".join([figures, *(f"hit {inert_json(each.text)}" for each in hits)])

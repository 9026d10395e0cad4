"""A history's labelled lessons, from its lessons.json, and how sca's lessons compare with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.judgement.score import share
from pipeline.analysis.prepare import Preparer, Terms
from pipeline.decisions.lessons import Lesson
from pipeline.guards.backtest import SaidAt, late
from pipeline.storage import store
from pipeline.storage.catalog import Catalog


class Place(msgspec.Struct, frozen=True):
    session: str
    """The start of its id."""
    line: int
    form: str = ""
    """`correction` or `reminder`."""


class LabelledLesson(msgspec.Struct):
    name: str
    rule: str
    borderline: bool
    already_written: bool
    messages: list[Place]


class _Labels(msgspec.Struct):
    lessons: list[LabelledLesson]


class LabelledSaying(NamedTuple):
    key: str
    said: SaidAt
    text: str


class Labels:
    """The labels, each with its messages as sca reads them. The catalog has the whole history."""

    def __init__(self, source: Path, catalog: Catalog) -> None:
        data = (source / "lessons.json").read_bytes()
        self.lessons = msgspec.json.decode(data, type=_Labels).lessons
        self.clear = [each for each in self.lessons if not each.borderline]
        self.sayings: dict[str, list[LabelledSaying]] = {each.name: [] for each in self.lessons}
        preparer = Preparer(catalog, Terms("benchmark", 0))
        for entry in catalog.entries():
            wanted = [
                (label.name, place)
                for label in self.lessons
                for place in label.messages
                if entry.session_id.startswith(place.session)
            ]
            if wanted:
                session = preparer.read(store.load(catalog.root, entry.id))
                by_line = {session.events[each.index].line: each for each in session.said}
                for name, place in (each for each in wanted if each[1].line in by_line):
                    found = by_line[place.line]
                    said = SaidAt(entry.session_id, found.message.at.timestamp(), "advance")
                    said = said._replace(form="correction") if place.form == "correction" else said
                    text = session.events[found.index].text
                    self.sayings[name].append(LabelledSaying(found.message.key, said, text))

    def late(self, label: LabelledLesson) -> list[SaidAt]:
        return late(each.said for each in self.sayings[label.name])

    def matches(self, lessons: Iterable[Lesson]) -> list["Match"]:
        """A lesson matches a label if it cites that label's messages in two or more sessions."""
        matches = []
        for lesson in (each for each in lessons if each.sessions() >= 2):
            cited = lesson.messages()
            shared = {
                name: len({each.said.session_id for each in own if each.key in cited})
                for name, own in self.sayings.items()
            }
            best = max(self.lessons, key=lambda label: (shared[label.name], -len(label.messages)))
            matches.append(
                Match(lesson, best if shared[best.name] >= 2 else None, shared[best.name])
            )
        return matches


@dataclass(frozen=True)
class Match:
    """A lesson that sca found, and the label that it shares the most sessions with."""

    lesson: Lesson
    label: LabelledLesson | None
    sessions: int


def tally_of(matches: list[Match], labels: list[LabelledLesson]) -> Counter[str]:
    tally = Counter(found=len(matches), matching=sum(bool(each.label) for each in matches))
    for label in labels:
        own = [each for each in matches if each.label is label]
        tally["twice"] += len(own) > 1
        if not label.borderline:
            tally["clear"] += 1
            tally["seen"] += bool(own)
            tally["sessions"] += len({place.session for place in label.messages})
            tally["credited"] += max((each.sessions for each in own), default=0)
            tally["written"] += label.already_written
            tally["marked"] += label.already_written and any(each.lesson.written for each in own)
    return tally


def listing_of(matches: list[Match], labels: list[LabelledLesson]) -> list[str]:
    found = [
        f"{each.lesson.sessions()} sessions: {each.lesson.title}"
        + (f" [written, line {each.lesson.written[1]}]" if each.lesson.written else "")
        + (f" = {each.label.name} in {each.sessions}" if each.label else " (no label)")
        for each in sorted(matches, key=lambda each: -each.lesson.sessions())
    ]
    missed = (label for label in labels if all(each.label is not label for each in matches))
    return found + [f"missed: {label.name}" for label in missed if not label.borderline]


def figures(total: Counter[str]) -> dict[str, object]:
    return {
        "clear lessons seen as repeats": share(total["seen"], total["clear"]),
        "their sessions credited": share(total["credited"], total["sessions"]),
        "multi-session lessons that match a label": share(total["matching"], total["found"]),
        "lessons already written, marked so": share(total["marked"], total["written"]),
        "labels that two lessons match": total["twice"],
    }

"""Does a recap find what a person keeps saying? See docs/benchmarks.md."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from benchmarks.judgement.history import Replay
from benchmarks.judgement.score import share
from pipeline.analysis.prepare import Preparer, Terms
from pipeline.decisions.lessons import Lesson, all_lessons
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root


class Place(msgspec.Struct, frozen=True):
    session: str
    """The start of its id."""
    line: int


class LabelledLesson(msgspec.Struct):
    name: str
    borderline: bool
    already_written: bool
    messages: list[Place]


class Labels(msgspec.Struct):
    lessons: list[LabelledLesson]


@dataclass(frozen=True)
class Match:
    """A lesson that sca found, and the label that it shares the most sessions with."""

    lesson: Lesson
    label: LabelledLesson | None
    sessions: int


def _keys_by_label(catalog: Catalog, labels: list[LabelledLesson]) -> dict[str, dict[str, str]]:
    """For each label, the session of each of its messages, by the message's key."""
    preparer = Preparer(catalog, Terms("benchmark", 0))
    keys = {}
    prefixes = {place.session for label in labels for place in label.messages}
    for entry in catalog.entries():
        for prefix in filter(entry.session_id.startswith, prefixes):
            session = preparer.read(store.load(catalog.root, entry.id))
            for said in session.said:
                keys[Place(prefix, session.events[said.index].line)] = said.message.key
    return {
        label.name: {keys[place]: place.session for place in label.messages if place in keys}
        for label in labels
    }


def _matches(root: Root, labels: list[LabelledLesson]) -> list[Match]:
    """A lesson matches a label if it cites that label's messages in two or more sessions."""
    catalog = Catalog(root)
    wanted = _keys_by_label(catalog, labels)
    matches = []
    for lesson in all_lessons(catalog).values():
        cited = lesson.messages()
        shared = {
            name: len({session for key, session in keys.items() if key in cited})
            for name, keys in wanted.items()
        }
        best = max(labels, key=lambda label: (shared[label.name], -len(label.messages)))
        matched = shared[best.name] >= 2
        matches.append(Match(lesson, best if matched else None, shared[best.name]))
    return [each for each in matches if each.lesson.sessions() >= 2]


def _tally(matches: list[Match], labels: list[LabelledLesson]) -> Counter[str]:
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


def _listing(matches: list[Match], labels: list[LabelledLesson]) -> list[str]:
    found = [
        f"{each.lesson.sessions()} sessions: {each.lesson.title}"
        + (f" [written, line {each.lesson.written[1]}]" if each.lesson.written else "")
        + (f" = {each.label.name} in {each.sessions}" if each.label else " (no label)")
        for each in sorted(matches, key=lambda each: -each.lesson.sessions())
    ]
    missed = (label for label in labels if all(each.label is not label for each in matches))
    return found + [f"missed: {label.name}" for label in missed if not label.borderline]


def main(
    histories: Annotated[list[Path], typer.Argument(help="Folders, each with a lessons.json.")],
    answers: Annotated[Path, typer.Option(help="A folder of prompts and answers.")],
    steps: Annotated[int, typer.Option(min=1, help="Add the sessions in this many steps.")] = 1,
) -> None:
    """Score recaps of whole histories against their labelled lessons."""
    total: Counter[str] = Counter()
    calls, lessons, waiting = {}, {}, []
    for source in map(Path.resolve, histories):
        replay = Replay(source, answers.resolve() / f"{source.name}-{steps}", answers.resolve())
        size = math.ceil(len(replay.transcripts) / steps)
        calls[source.name] = 0
        try:
            for start in range(0, len(replay.transcripts), size):
                replay.add(replay.transcripts[start : start + size])
                calls[source.name] += replay.recap()
        except RuntimeError as failure:
            waiting.append(str(failure))
            continue
        labels = msgspec.json.decode((source / "lessons.json").read_bytes(), type=Labels).lessons
        matches = _matches(Root(replay.root), labels)
        total.update(_tally(matches, labels))
        lessons[source.name] = _listing(matches, labels)
    if waiting:
        raise SystemExit("\n".join(waiting))
    report = {
        "clear lessons seen as repeats": share(total["seen"], total["clear"]),
        "their sessions credited": share(total["credited"], total["sessions"]),
        "multi-session lessons that match a label": share(total["matching"], total["found"]),
        "lessons already written, marked so": share(total["marked"], total["written"]),
        "labels that two lessons match": total["twice"],
        "calls": calls,
        "lessons": lessons,
    }
    typer.echo(json.dumps(report, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    typer.run(main)

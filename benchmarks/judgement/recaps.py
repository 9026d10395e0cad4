"""Does a recap find what a person keeps saying? See docs/benchmarks.md."""

import json
import math
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.judgement import answer_folder
from benchmarks.judgement.history import ALL_TIME, Replay
from benchmarks.judgement.lesson_labels import Labels, figures, listing_of, tally_of
from pipeline.decisions.lessons import all_lessons
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root


def main(
    histories: Annotated[list[Path], typer.Argument(help="Folders, each with a lessons.json.")],
    answers: Annotated[Path, typer.Option(help="A folder of prompts and answers.")],
    steps: Annotated[int, typer.Option(min=1, help="Add the sessions in this many steps.")] = 1,
) -> None:
    """Score recaps of whole histories against their labelled lessons."""
    total: Counter[str] = Counter()
    calls, lessons = {}, {}
    agent = answer_folder.agent_command(answers)
    for source in map(Path.resolve, histories):
        replay = Replay(source, answers.resolve() / f"{source.name}-{steps}")
        size = math.ceil(len(replay.transcripts) / steps)
        calls[source.name] = 0
        with suppress(RuntimeError):
            for start in range(0, len(replay.transcripts), size):
                replay.add(replay.transcripts[start : start + size])
                result = replay.sca("recap", *ALL_TIME, "--agent-command", agent)
                calls[source.name] += result["model_calls"]
        catalog = Catalog(Root(replay.root))
        labels = Labels(source, catalog)
        matches = labels.matches(all_lessons(catalog).values())
        total.update(tally_of(matches, labels.lessons))
        lessons[source.name] = listing_of(matches, labels.lessons)
    answer_folder.exit_if_unanswered(answers)
    report = figures(total) | {"calls": calls, "lessons": lessons}
    typer.echo(json.dumps(report, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    typer.run(main)

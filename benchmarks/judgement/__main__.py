import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.judgement import answer_folder
from benchmarks.judgement.labels import load_cases
from benchmarks.judgement.score import details, score
from benchmarks.judgement.trial import run_trial
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from runner.base.settings import default_settings


def main(
    folder: Annotated[
        Path, typer.Argument(help="Transcripts, with their labels in expected.json.")
    ],
    agent: Annotated[str | None, typer.Option(help="auto, claude or codex.")] = None,
    model: str | None = None,
    agent_command: str | None = None,
    answers: Annotated[Path | None, typer.Option(help="A folder of prompts and answers.")] = None,
    misses: Annotated[bool, typer.Option("--misses", help="List misses and rules too.")] = False,
) -> None:
    """Score an agent's answers against labelled transcripts."""
    if sum(map(bool, (agent, agent_command, answers))) != 1:
        raise typer.BadParameter("give one of --agent, --agent-command and --answers.")
    command = answer_folder.agent_command(answers) if answers else agent_command
    settings = default_settings(agent=agent or "auto", model=model, agent_command=command)
    results = []
    for case in load_cases(folder):
        with tempfile.TemporaryDirectory() as name:
            catalog = Catalog(Root(Path(name)))
            if case.after:
                run_trial(catalog, folder / case.after, settings)
            results.append((case, run_trial(catalog, folder / case.file, settings)))
    if answers:
        answer_folder.exit_if_unanswered(answers)
    report = score(results) | (details(results) if misses else {})
    typer.echo(json.dumps(report, indent=2, ensure_ascii=False))


typer.run(main)

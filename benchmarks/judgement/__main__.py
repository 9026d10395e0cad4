import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.judgement.answer_folder import Unanswered
from benchmarks.judgement.labels import load_cases
from benchmarks.judgement.score import details, score
from benchmarks.judgement.trial import AnswerFolder, run_trial
from hosts.agent import Agent
from hosts.errors import ScaError
from hosts.registry import HOSTS
from pipeline.storage.root import Root
from runner.agents import choose_agents
from runner.settings import default_settings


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
    settings = default_settings(agent=agent or "auto", model=model, agent_command=agent_command)
    agents: dict[str, Agent] = choose_agents(settings)
    if answers:
        agents = dict.fromkeys(HOSTS, AnswerFolder(answers))
    results, unanswered = [], set()
    for case in load_cases(folder):
        with tempfile.TemporaryDirectory() as name:
            root = Root(Path(name))
            try:
                if case.after:
                    run_trial(root, folder / case.after, agents, settings)
                results.append((case, run_trial(root, folder / case.file, agents, settings)))
            except Unanswered as prompt:
                unanswered.add(str(prompt))
            except ScaError as error:
                raise SystemExit(f"{error.message} {error.next_step}") from None
    if unanswered:
        listing = "\n".join(sorted(unanswered))
        raise SystemExit(f"Answer each NAME.prompt.md in NAME.json, and run this again:\n{listing}")
    report = score(results) | (details(results) if misses else {})
    typer.echo(json.dumps(report, indent=2, ensure_ascii=False))


typer.run(main)

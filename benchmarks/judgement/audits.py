"""Audits each history's own instruction files, and prints the breaches to be read."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.judgement import answer_folder
from benchmarks.judgement.history import Replay
from pipeline.base.text import printable


def main(
    histories: Annotated[list[Path], typer.Argument(help="Folders, each with instructions/.")],
    answers: Annotated[Path, typer.Option(help="A folder of prompts and answers. It waits.")],
) -> None:
    """Run the real `sca audit`. A reader must judge whether a breach is true."""
    agent = answer_folder.agent_command(answers, waits=True)
    for source in map(Path.resolve, histories):
        replay = Replay(source, answers.resolve() / source.name)
        replay.add(replay.transcripts)
        options = "--since", "36500d", "--timeout", "6h", "--agent-command", agent
        result = replay.sca("audit", "--workspace", str(replay.checkout), *options)
        typer.echo(f"\n# {source.name}: {len(result['lines'])} of {result['total_lines']} lines")
        for each in result["lines"]:
            name = f"{Path(each['path']).name}:{each['line']}"
            lines = [f"- {name}, kept {each['kept']} of {each['chances']}: {each['text']}"]
            lines += [str(each["guard"])]
            lines += [f"{e['session_id'][:13]}:{e['line']} {e['text']}" for e in each["examples"]]
            typer.echo(printable("\n    ".join(lines)))


if __name__ == "__main__":
    typer.run(main)

"""Records the demo's answers: `python -m scripts.record_demo FOLDER`.

Each run writes the next prompts into FOLDER, as NAME.prompt.md. Have a model that sees nothing else
answer each in NAME.json, and run this again, until it asks for no more.
"""

import json
import os
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import typer

from benchmarks.judgement.answer_folder import answer_in, exit_if_unanswered, unanswered
from hosts.base.errors import ScaError
from runner.base.screen import Screen
from runner.base.settings import default_settings
from runner.demo.replay import ANSWERS, recording_for
from runner.demo.stage import Stage
from runner.demo.tour import Tour


def answer_and_record(folder: Path) -> None:
    """Act as the agent command."""
    answer = answer_in(folder, sys.stdin.buffer.read()).decode()
    packet = Path(os.environ["SCA_PACKET"])
    titles = {e["id"]: e["title"] for e in json.loads(packet.read_bytes()).get("known_lessons", ())}
    recording = {"lesson_titles": titles, "answer": json.loads(answer)}
    text = json.dumps(recording, ensure_ascii=False, indent=1)
    recording_for(packet).write_text(f"{text}\n", "utf-8")
    print(answer)


def record(folder: Path) -> None:
    """Play the demo up to the first step that lacks an answer."""
    for outdated in (*unanswered(folder), *ANSWERS.glob("*.json")):
        outdated.unlink()
    # The folder is the same in each run, because the prompts hold ids that are made from it.
    shutil.rmtree(folder / "stage", ignore_errors=True)
    stage = Stage(folder / "stage")
    stage.become_home()
    agent = shlex.join([sys.executable, "-m", "scripts.record_demo", str(folder), "--answer"])
    settings = default_settings(since="30d", idle=0, agent_command=agent)
    with suppress(ScaError, typer.Exit):
        Tour(Screen(), stage, settings, user_has_keys=False).play()
    exit_if_unanswered(folder)


if __name__ == "__main__":
    given = Path(sys.argv[1]).resolve()
    (answer_and_record if sys.argv[2:] == ["--answer"] else record)(given)

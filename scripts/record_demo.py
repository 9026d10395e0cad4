"""Records the demo's answers: `python -m scripts.record_demo FOLDER`.

Each run writes the next prompts into FOLDER, as NAME.prompt.md. Have a model that sees nothing else
answer each in NAME.json, and run this again, until it says that it is done.
"""

import json
import os
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.judgement.answer_folder import Unanswered, answer_in
from hosts.errors import ScaError
from pipeline.decisions import verdicts
from pipeline.decisions.lessons import all_lessons, waiting_lessons
from pipeline.storage.catalog import Catalog
from runner.demo.replay import ANSWERS, recording_for
from runner.demo.stage import EARLIER, LATER, Stage
from runner.guards.propose import propose_guard
from runner.settings import default_settings


def answer_and_record(folder: Path) -> None:
    """Act as the agent command."""
    try:
        answer = answer_in(folder, sys.stdin.buffer.read().decode())
    except Unanswered:
        # Prose fails this call alone. After a crash, sca would send a test prompt as well.
        print("There is no answer yet.")
        return
    packet = Path(os.environ["SCA_PACKET"])
    titles = {e["id"]: e["title"] for e in json.loads(packet.read_bytes())["known_lessons"]}
    recording = {"lesson_titles": titles, "answer": json.loads(answer)}
    text = json.dumps(recording, ensure_ascii=False, indent=1)
    recording_for(packet).write_text(f"{text}\n", "utf-8")
    print(answer)


def unanswered(folder: Path) -> list[Path]:
    prompts = sorted(folder.glob("*.prompt.md"))
    return [e for e in prompts if not e.with_name(e.name.replace(".prompt.md", ".json")).exists()]


def record(folder: Path) -> None:
    """Go through the demo's steps, and stop after the first one that lacks an answer."""
    for outdated in (*unanswered(folder), *ANSWERS.glob("*.json")):
        outdated.unlink()
    # The folder is the same in each run, because the prompts hold ids that are made from it.
    shutil.rmtree(folder / "stage", ignore_errors=True)
    stage = Stage(folder / "stage")
    stage.become_home()
    agent = shlex.join([sys.executable, "-m", "scripts.record_demo", str(folder), "--answer"])
    settings = default_settings(since="30d", idle=0, agent_command=agent)

    def propose_guards() -> None:
        for lesson in all_lessons(Catalog(stage.root)).values():
            if lesson.rule:
                with suppress(ScaError):
                    propose_guard(Catalog(stage.root), settings, lesson.rule)

    stage.add_sessions(EARLIER)
    stage.drain(settings, recap_only=True).run()
    if unanswered(folder):
        return
    stage.drain(settings).run()
    if unanswered(folder):
        return
    for lesson in waiting_lessons(all_lessons(Catalog(stage.root)).values()):
        verdicts.accept(stage.root, verdicts.card_for(stage.root, lesson, 1))
    propose_guards()
    stage.add_sessions(LATER)
    stage.drain(settings).run()
    if not unanswered(folder):
        propose_guards()


if __name__ == "__main__":
    given = Path(sys.argv[1]).resolve()
    if sys.argv[2:] == ["--answer"]:
        answer_and_record(given)
    else:
        record(given)
        sys.exit("\n".join(f"Answer {prompt}" for prompt in unanswered(given)) or None)

"""Records the demo's answers: `python -m scripts.record_demo FOLDER`.

Each run writes the next prompt into FOLDER. Have a model that sees nothing else answer it, save the
answer beside it, and run this again, until it says that it is done.
"""

import json
import shutil
import sys
from pathlib import Path

from benchmarks.judgement.answer_folder import Unanswered
from benchmarks.judgement.trial import AnswerFolder, run_trial
from hosts.agent import Agent, AgentCall, Reply
from hosts.registry import HOSTS
from pipeline.analysis.packet import Packet
from pipeline.decisions import verdicts
from pipeline.decisions.lessons import all_lessons
from pipeline.storage.catalog import Catalog
from runner.demo.replay import recording_for
from runner.demo.stage import EARLIER, LATER, Stage
from runner.settings import default_settings


class Recorder(AnswerFolder):
    def ask(self, request: AgentCall) -> Reply:
        reply = super().ask(request)
        assert request.packet
        lessons = Packet.model_validate_json(request.packet.read_bytes()).known_lessons
        titles = {lesson.id: lesson.title for lesson in lessons}
        recording = {"lesson_titles": titles, "answer": json.loads(reply.text)}
        text = json.dumps(recording, ensure_ascii=False, indent=1)
        recording_for(request.packet).write_text(f"{text}\n", "utf-8")
        return reply


def record(folder: Path) -> None:
    shutil.rmtree(folder / "stage", ignore_errors=True)
    stage = Stage(folder / "stage")
    agents: dict[str, Agent] = dict.fromkeys(HOSTS, Recorder(folder))
    for sessions in (EARLIER, LATER):
        for path in stage.add_sessions(sessions):
            run_trial(stage.root, path, agents, default_settings())
        for lesson in all_lessons(Catalog(stage.root)).values():
            verdicts.accept(stage.root, verdicts.card_for(stage.root, lesson, 1))


if __name__ == "__main__":
    try:
        record(Path(sys.argv[1]).resolve())
        print("Done.")
    except Unanswered as prompt:
        sys.exit(f"Answer {prompt} in a file of the same name that ends in .json.")

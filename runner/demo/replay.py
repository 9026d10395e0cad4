"""An `--agent-command` for the demo: prints a model's recorded answer to the same question."""

import hashlib
import json
import os
import sys
from pathlib import Path

ANSWERS = Path(__file__).with_name("answers")


def recording_for(packet_path: Path) -> Path:
    packet = json.loads(packet_path.read_bytes())
    said = [item["excerpt"] for item in packet["evidence"] if item["kind"] == "user_text"]
    question = json.dumps(
        [packet["kind"], packet.get("rule"), bool(packet.get("back_tests")), *said]
    )
    return ANSWERS / f"{hashlib.sha256(question.encode()).hexdigest()[:12]}.json"


def main() -> None:
    packet_path = Path(os.environ["SCA_PACKET"])
    path = recording_for(packet_path)
    if not path.is_file():
        sys.exit("The demo has no recorded answer to this. `sca demo --agent NAME` asks a model.")
    recording = json.loads(path.read_bytes())
    answer = json.dumps(recording["answer"])
    # Lesson ids depend on the demo's temporary folder, so map recorded ids to current ones by
    # title. If the user has retitled a lesson, its id becomes null.
    lessons = json.loads(packet_path.read_bytes()).get("known_lessons", ())
    present = {lesson["title"]: lesson["id"] for lesson in lessons}
    for recorded_id, title in recording["lesson_titles"].items():
        answer = answer.replace(json.dumps(recorded_id), json.dumps(present.get(title)))
    print(answer)


if __name__ == "__main__":
    main()

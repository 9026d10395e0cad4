"""An `--agent-command` that prints the answer that a model once gave to the same messages."""

import hashlib
import json
import os
import sys
from pathlib import Path

ANSWERS = Path(__file__).with_name("answers")


def recording_for(packet_path: Path) -> Path:
    packet = json.loads(packet_path.read_bytes())
    said = [item["excerpt"] for item in packet["evidence"] if item["kind"] == "user_text"]
    return ANSWERS / f"{hashlib.sha256(json.dumps(said).encode()).hexdigest()[:12]}.json"


def main() -> None:
    packet_path = Path(os.environ["SCA_PACKET"])
    recording = json.loads(recording_for(packet_path).read_bytes())
    # A lesson's id depends on the demo's temporary folder, so it is matched by its title.
    lessons = json.loads(packet_path.read_bytes())["known_lessons"]
    present = {lesson["title"]: lesson["id"] for lesson in lessons}
    for candidate in recording["answer"]["candidates"]:
        if candidate.get("same_as"):
            candidate["same_as"] = present[recording["lesson_titles"][candidate["same_as"]]]
    json.dump(recording["answer"], sys.stdout)


if __name__ == "__main__":
    main()

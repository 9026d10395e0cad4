"""An `--agent-command` that answers from labels: `python label_agent.py LABELS.json`.

The file maps the start of each labelled message to the rules that it says. This stands in for a
model that finds exactly the labelled lessons, so that all else about a replay can be measured.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any


def start_of(text: str) -> str:
    return " ".join(text.split())[:150]


def answer(packet: dict[str, Any], rules_of: dict[str, list[str]]) -> dict[str, object]:
    recap = packet if packet["kind"] == "recap" else packet.get("recap")
    known = {each["title"]: each["id"] for each in packet["known_lessons"]}
    targets = [each["evidence_id"] for each in packet["user_coverage"]]
    shown = [each for each in packet["evidence"] if each["id"] in targets]
    cited: dict[str, list[str]] = {}
    for item in shown + (recap["evidence"] if recap else []):
        for rule in rules_of.get(start_of(item["excerpt"]), ()):
            cited.setdefault(rule[:200], []).append(item["id"])
    found = [
        {"title": rule, "evidence": evidence, "same_as": known.get(rule)}
        for rule, evidence in cited.items()
    ]
    own: dict[str, object] = {"reviewed": targets} if targets else {}
    if recap:
        return own | {"patterns": [e | {"proposed_content": e["title"]} for e in found]}
    return own | {"candidates": [e | {"rule": e["title"]} for e in found if e["same_as"]]}


if __name__ == "__main__":
    paths = os.environ["SCA_PACKET"], sys.argv[1]
    print(json.dumps(answer(*(json.loads(Path(each).read_bytes()) for each in paths))))

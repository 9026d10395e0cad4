"""An `--agent-command` that takes its answers from a folder: `python answer_folder.py FOLDER`.

It prints NAME.json, where NAME is the prompt's digest, so that no answer is ever given to another
prompt. If there is none yet, it writes the prompt to NAME.prompt.md and fails.
"""

import hashlib
import sys
from pathlib import Path


class Unanswered(Exception):
    """The folder has no answer to this prompt. The argument is the prompt's file."""


def answer_in(folder: Path, prompt: str) -> str:
    answer = folder / f"{hashlib.sha256(prompt.encode()).hexdigest()[:10]}.json"
    if answer.exists():
        return answer.read_text("utf-8-sig")
    folder.mkdir(parents=True, exist_ok=True)
    answer.with_suffix(".prompt.md").write_text(prompt, "utf-8")
    raise Unanswered(answer.with_suffix(".prompt.md"))


if __name__ == "__main__":
    try:
        print(answer_in(Path(sys.argv[1]), sys.stdin.buffer.read().decode()))
    except Unanswered as prompt:
        sys.exit(f"Answer {prompt} in a file of the same name that ends in .json.")

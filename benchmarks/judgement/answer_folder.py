"""An `--agent-command` that takes its answers from a folder: `python answer_folder.py FOLDER`.

It prints NAME.json, where NAME is the prompt's digest, so that no answer is ever given to another
prompt. If there is none yet, it writes the prompt to NAME.prompt.md and fails. With
`--wait` after FOLDER, it waits for the answer instead.
"""

import hashlib
import shlex
import sys
import time
from pathlib import Path


def agent_command(folder: Path, waits: bool = False) -> str:
    """The command that answers from this folder. Earlier runs' unanswered prompts are removed."""
    for prompt in unanswered(folder):
        prompt.unlink()
    return shlex.join([sys.executable, "-IS", __file__, str(folder.resolve()), *["--wait"] * waits])


def unanswered(folder: Path) -> list[Path]:
    prompts = sorted(folder.glob("*.prompt.md"))
    return [each for each in prompts if not each.with_suffix("").with_suffix(".json").exists()]


def exit_if_unanswered(folder: Path) -> None:
    if prompts := "\n".join(map(str, unanswered(folder))):
        sys.exit(f"Answer each NAME.prompt.md in NAME.json, and run this again:\n{prompts}")


def answer_in(folder: Path, prompt: bytes, waits: bool = False) -> bytes:
    answer = folder / f"{hashlib.sha256(prompt).hexdigest()[:10]}.json"
    if not answer.exists():
        folder.mkdir(parents=True, exist_ok=True)
        answer.with_suffix(".prompt.md").write_bytes(prompt)
        if not waits:
            sys.exit(f"Not logged in: {answer} is missing.")
    while not (answer.exists() and answer.stat().st_size):
        time.sleep(1)
    return answer.read_bytes()


if __name__ == "__main__":
    sys.stdout.buffer.write(
        answer_in(Path(sys.argv[1]), sys.stdin.buffer.read(), "--wait" in sys.argv)
    )

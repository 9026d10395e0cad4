"""A stand-in for the model, as `--agent-command` or as a fake `claude` or `codex`.

A message that starts with "No" is a correction. One that holds `RULE: text` also gives a candidate
with that title, linked to the known lesson of the same title. In a recap, a message that
starts with `Remember, ` is a reminder of the rest of its text. The first rule of a proposal or an
audit gets a guard against `pytest`. Only the standard library is used.

Each call is appended to ~/calls.jsonl. ~/agent.json may hold `steps`, one for each call, with the
last one repeated; `Harness.script` lists what a step may say.
"""

import json
import os
import re
import sys
import time
from pathlib import Path


def packet_in(prompt):
    return json.JSONDecoder().raw_decode(prompt.rpartition("## The packet\n\n")[2])[0]


def episode(anchor, quote):
    label = {"detected": True, "confidence": "high", "explanation": "The user objected."}
    return {
        "anchor_event_id": anchor,
        "issue_anchor": "a wrong approach",
        "correction": label | {"prior_agent_behavior": [], "agent_behavior_after": []},
        "intervention": label | {"detected": False, "evidence": []},
        "citations": [{"evidence_id": anchor, "quote": quote}],
    }


def candidate(anchor, rule, same_as=None):
    return {
        "title": " ".join(rule.split())[:200],
        "category": "convention",
        "confidence": "high",
        "proposed_content": rule,
        "evidence": [anchor],
        "source_episode_anchor": anchor,
        "same_as": same_as,
    }


def answer(packet):
    excerpts = {item["id"]: item["excerpt"] for item in packet["evidence"]}
    known = {lesson["title"]: lesson["id"] for lesson in packet["known_lessons"]}
    result = {"processed_users": [], "episodes": [], "candidates": []}
    for anchor in (each["evidence_id"] for each in packet["user_coverage"]):
        text = excerpts[anchor]
        result["processed_users"].append({"evidence_id": anchor, "status": "reviewed"})
        if text.startswith("No") or "RULE: " in text:
            result["episodes"].append(episode(anchor, text[:300]))
        if rule := text.partition("RULE: ")[2]:
            result["candidates"].append(candidate(anchor, rule, known.get(" ".join(rule.split()))))
    return result


def recap_answer(prompt, packet=None):
    """`packet` is that of the sessions whose call the recap shares."""

    def texts(pattern):
        return {name: json.loads(text) for name, text in re.findall(pattern, prompt, re.MULTILINE)}

    lines, messages = texts(r'^(i\d+) (".*")$'), texts(r'^(m\d+) (".*")(?: \(new\))?$')
    known = {t: name for name, t in texts(r'^(lesson-\w+) \(\w+\) ("(?:[^"\\]|\\.)*")').items()}
    if packet:
        known = {lesson["title"]: lesson["id"] for lesson in packet["known_lessons"]}
        messages |= {item["id"]: item["excerpt"] for item in packet["evidence"]}
    said = {}
    for name, text in messages.items():
        if text.startswith("Remember, "):
            said.setdefault(text.removeprefix("Remember, "), []).append(name)
    patterns = [
        {
            "title": rule,
            "proposed_content": rule,
            "evidence": names,
            "same_as": known.get(rule),
            "written_as": next((name for name, line in lines.items() if rule in line), None),
        }
        for rule, names in said.items()
    ]
    return {"patterns": patterns}


def next_step(call):
    home = Path(os.environ["HOME"])
    with (home / "calls.jsonl").open("a") as log:
        log.write(json.dumps(call) + "\n")
    if not (home / "agent.json").exists():
        return {}
    script = json.loads((home / "agent.json").read_text())
    made = (home / "calls.jsonl").read_bytes().count(b"\n") - script["after"]
    return script["steps"][min(made, len(script["steps"])) - 1]


def misbehave(step):
    # Most calls have no step, and need not pay for this import.
    import subprocess

    if "child" in step:
        ignoring = "import signal, time; signal.signal(15, signal.SIG_IGN); time.sleep(120)"
        child = subprocess.Popen([sys.executable, "-c", ignoring])
        Path(step["child"]).write_text(f"{os.getpid()} {child.pid}\n")
    if "run" in step:
        subprocess.run(step["run"], stdout=subprocess.DEVNULL, check=True)
    deadline = time.time() + 120
    while "wait_for" in step and not Path(step["wait_for"]).exists() and time.time() < deadline:
        time.sleep(0.02)
    time.sleep(step.get("sleep", 0))
    while step.get("flood"):
        sys.stdout.write("x" * 65536)


def text_for(prompt, step):
    rule = "i1" if prompt.startswith("## File ") else "r1" if "\n## Rule r1\n" in prompt else ""
    if rule and "say" not in step:
        return json.dumps({"guards": [{"rule": rule, "guard": {"runs": ["pytest"]}}]})
    has_recap = "## Instruction lines\n" in prompt
    if "say" in step or not (has_recap or "## The packet" in prompt):
        return step.get("say", "A reply.")
    if "## The packet" not in prompt:
        return json.dumps(recap_answer(prompt))
    packet = packet_in(prompt)
    result = answer(packet) | (recap_answer(prompt, packet) if has_recap else {})
    if step.get("misquote"):
        result["episodes"][0]["citations"][0]["quote"] = "words that nobody said"
    return json.dumps(result)


PROBES = {
    "--version": "9.9.9",
    "doctor": "No problems.",
    "app-server": "sca-hooks",
    "--help": "--safe-mode --thread-source",
    "list": "shell_tool stable true\nhooks stable true",
    "status": '{"loggedIn": true, "authMethod": "claude.ai", "email": "dev@example.com"}',
}


def probe(name, asked):
    home = Path(os.environ["HOME"])
    if asked == "status" and ((home / f"{name}.logged-out").exists() or "USER" not in os.environ):
        sys.exit(1)
    print("" if (home / f"{name}.old").exists() else PROBES[asked])


def main(name, arguments):
    if arguments and arguments[-1] in PROBES:
        return probe(name, arguments[-1])
    prompt = sys.stdin.buffer.read().decode()
    call = {"name": name, "argv": arguments, "env": dict(os.environ), "prompt": prompt}
    if packet := os.environ.get("SCA_PACKET"):
        call["packet"] = json.loads(Path(packet).read_bytes())
    step = next_step(call | {"cwd": str(Path.cwd())})
    if step:
        misbehave(step)
    last_message = Path(arguments[arguments.index("-o") + 1]) if name == "codex" else None
    if "exit" in step:
        if last_message and step.get("output_file"):
            last_message.write_text(step["output_file"])
        sys.stdout.write(step.get("stdout", ""))
        sys.stderr.write(step.get("stderr", ""))
        sys.stdout.flush()
        return os.kill(os.getpid(), -step["exit"]) if step["exit"] < 0 else sys.exit(step["exit"])
    text, usage = text_for(prompt, step), {"input_tokens": 1000, "output_tokens": 50}
    session = step.get("session", f"{name}-session")
    if name == "claude":
        text = json.dumps(
            {"result": text, "usage": usage, "total_cost_usd": 0.01, "session_id": session}
        )
    elif last_message:
        last_message.write_text(text)
        events = (
            {"type": "thread.started", "thread_id": session},
            {"type": "turn.completed", "usage": usage},
        )
        text = "\n".join(map(json.dumps, events))
    return print(text)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])

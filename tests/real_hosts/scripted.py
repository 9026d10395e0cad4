"""Runs the real Claude Code or Codex once, with a script in place of the model."""

import json
import subprocess

from tests.support.model_apis import ToolCall


def command(way, text):
    if way == "claude":
        return ToolCall("Bash", {"command": text})
    return _codex_call(way, "exec_command", {"cmd": text})


def write(way, path):
    if way == "claude":
        return ToolCall("Write", {"file_path": str(path), "content": "new\n"})
    return _codex_call(
        way, "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch"
    )


def _codex_call(way, tool, argument):
    if way == "codex":
        return ToolCall(tool, argument)
    return ToolCall("exec", f"text(await tools.{tool}({json.dumps(argument)}));")


def converse(server, way, cwd, *calls, tasks=None, continued=0):
    """Have the host make these calls in one session. Return its model requests, as text.

    `tasks` has the calls of each subagent, by the words of its task.
    """
    remaining, requests = iter(calls), []

    def answer(request):
        kinds = {item.get("type") for item in request.get("input", ())}
        # A request with no tools asks for the session's title.
        if not (request.get("tools") or "additional_tools" in kinds):
            return "A title"
        requests.append(json.dumps(request))
        if tasks and "Get going." not in requests[-1]:
            own = next(steps for task, steps in tasks.items() if task in requests[-1])
            return own.pop(0) if own else "Done."
        return next(remaining, "Done.")

    server.answer = answer
    argv = [
        "codex",
        "exec",
        "-s",
        "danger-full-access",
        "--dangerously-bypass-hook-trust",
        "Get going.",
    ]
    if way == "claude":
        argv = ["claude", "-p", "Get going.", "--allowedTools", "Bash,Write,Agent"]
    elif way == "codex":
        argv[2:2] = ["-m", "gpt-5.5"]
    subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, check=True, timeout=120)
    assert tasks or len(requests) == len(calls) + 1 + continued
    return requests


def subagent(way, name):
    """The calls that start a subagent on a task with this name, and wait for it."""
    if way == "claude":
        task = {"description": name, "prompt": f"Task {name}", "run_in_background": False}
        return [ToolCall("Agent", task)]
    task = {"message": f"Task {name}", "task_name": name, "fork_turns": "none"}
    return [
        ToolCall("spawn_agent", task, "collaboration"),
        ToolCall("wait_agent", {"timeout_ms": 60_000}, "collaboration"),
    ]

"""What Claude Code and Codex send to a hook, and what it may answer. Both use one protocol.

There is no way here to answer `allow`, which would skip the user's own permission prompt.
"""

import json
from typing import NamedTuple

from hosts.base.calls import ToolCall
from hosts.reading.tool_calls import Tools

BEFORE_CALL = "PreToolUse"
SESSION_START = "SessionStart"
SUBAGENT_START = "SubagentStart"
TOOLS = Tools(
    commands=("Bash", "Monitor", "PowerShell"),
    edits=("Edit", "Write", "MultiEdit", "NotebookEdit"),
    delegates=("Skill", "Agent", "Task"),
)
TOOL_MATCHER = "|".join((*TOOLS.commands, *TOOLS.edits, *TOOLS.patches))
CONTEXT_CHARS = 9900
"""The longest text from a hook that both hosts give to the model whole."""


class HookEvent(NamedTuple):
    name: str
    session_id: str
    """A subagent's call has its parent's."""
    cwd: str
    call: ToolCall | None
    from_codex: bool
    agent_id: str
    """Empty for the main agent."""
    call_id: str
    transcript: str
    """The file in which this agent's calls are written."""


def read_event(data: bytes) -> HookEvent:
    """Parse a hook's standard input. Raise if it has another shape."""
    sent = json.loads(data)
    name, session_id, cwd = sent["hook_event_name"], sent["session_id"], sent["cwd"]
    if not all(isinstance(value, str) and value for value in (name, session_id, cwd)):
        raise TypeError("The event's name, session and folder are not all text.")
    call = TOOLS.read(sent["tool_name"], sent["tool_input"], cwd) if name == BEFORE_CALL else None
    agent_id, call_id, transcript = (
        str(sent.get(key) or "") for key in ("agent_id", "tool_use_id", "transcript_path")
    )
    from_codex = "turn_id" in sent
    if agent_id and not from_codex:
        transcript = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{agent_id}.jsonl"
    return HookEvent(name, session_id, cwd, call, from_codex, agent_id, call_id, transcript)


def refusal(event: HookEvent, reason: str) -> str:
    """The answer that stops a call, and tells the model why."""
    answer = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    if event.from_codex:
        # In code mode a refusal is an exception, and a script that catches it hides the reason.
        answer["additionalContext"] = reason
    return json.dumps({"hookSpecificOutput": {"hookEventName": event.name, **answer}})


def context(event: HookEvent, text: str) -> str:
    """The answer that gives the model some text, and changes nothing else."""
    answer = {"hookEventName": event.name, "additionalContext": text}
    return json.dumps({"hookSpecificOutput": answer})

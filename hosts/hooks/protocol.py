"""The hook protocol of Claude Code, which Codex uses too."""

from hosts.base.hook_events import HookAnswer, HookEvent, Moment, Payload
from hosts.hooks.dialect import Dialect, text_in
from hosts.hooks.live_transcript import has_failed
from hosts.reading.tool_calls import Tools

EVENTS: dict[str, Moment] = {
    "PreToolUse": "call",
    "SessionStart": "start",
    "SubagentStart": "subagent",
    "UserPromptSubmit": "prompt",
    "Stop": "finish",
}
TOOLS = Tools(
    commands=("Bash", "Monitor", "PowerShell"),
    edits=("Edit", "Write", "MultiEdit", "NotebookEdit"),
    delegates=("Skill", "Agent", "Task", "spawn_agent", "collaborationspawn_agent"),
)
_NAMES: dict[Moment, str] = {moment: name for name, moment in EVENTS.items()}


def host_of(sent: Payload) -> str:
    """Return which host sent a payload to the hook command that Claude Code and Codex share.

    It may also be Cursor, which runs the hooks in Claude Code's settings.
    """
    if "cursor_version" in sent:
        return "cursor"
    is_codex = "turn_id" in sent or "/rollout-" in text_in(sent, "transcript_path")
    return "codex" if is_codex else "claude"


class SharedProtocol(Dialect):
    tools = TOOLS
    silent_at = ()

    def read(self, sent: Payload) -> HookEvent | None:
        if (moment := EVENTS.get(sent["hook_event_name"])) is None:
            return None
        cwd, is_call = sent["cwd"], moment == "call"
        return HookEvent(
            "compaction" if moment == "start" and sent.get("source") == "compact" else moment,
            sent["session_id"],
            cwd,
            agent_id=text_in(sent, "agent_id"),
            turn_id=text_in(sent, "prompt_id", "turn_id"),
            transcript=text_in(sent, "transcript_path"),
            prompt=text_in(sent, "prompt"),
            call=TOOLS.read(sent["tool_name"], sent["tool_input"], cwd) if is_call else None,
            call_id=text_in(sent, "tool_use_id"),
            was_continued=bool(sent.get("stop_hook_active")),
        )

    def write(self, event: HookEvent, answer: HookAnswer) -> Payload:
        if answer.objection and event.moment != "call":
            return {"decision": "block", "reason": answer.objection}
        own = {"additionalContext": answer.context} if answer.context else {}
        if answer.objection:
            own |= {"permissionDecision": "deny", "permissionDecisionReason": answer.objection}
        name = _NAMES.get(event.moment, "SessionStart")
        specific = {"hookSpecificOutput": {"hookEventName": name, **own}} if own else {}
        return specific | ({"systemMessage": answer.notice} if answer.notice else {})

    def has_failed(self, transcript: str, call_id: str) -> bool:
        return has_failed(transcript, call_id)

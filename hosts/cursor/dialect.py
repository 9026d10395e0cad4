"""Cursor's hook input and output formats. Based on its documentation only."""

import os

from hosts.base.hook_events import HookAnswer, HookEvent, Moment, Payload
from hosts.hooks.dialect import Dialect, text_in
from hosts.hooks.live_transcript import tail_of
from hosts.reading.tool_calls import Tools

EVENTS: dict[str, Moment] = {
    "preToolUse": "call",
    "postToolUse": "result",
    "postToolUseFailure": "result",
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "stop": "finish",
    "preCompact": "compaction",
}
_MOMENTS = {name.lower(): moment for name, moment in EVENTS.items()}


class CursorDialect(Dialect):
    tools = Tools(
        commands=("Shell", "Bash"),
        edits=("StrReplace", "Write", "Edit", "Delete", "EditNotebook"),
        patches=("ApplyPatch",),
        delegates=("Task",),
        mcp_prefix="MCP:",
    )

    silent_at = ("call", "prompt", "compaction")
    takes_answers = False

    def has_own_entry(self) -> bool:
        return b"runner.hook" in (tail_of(os.path.expanduser("~/.cursor/hooks.json")) or b"")

    def read(self, sent: Payload) -> HookEvent | None:
        name = sent["hook_event_name"].lower()
        moment, cwd = _MOMENTS.get(name), text_in(sent, "cwd") or sent["workspace_roots"][0]
        if moment is None or (moment == "finish" and sent.get("status") in ("aborted", "error")):
            return None
        is_call = moment == "call"
        return HookEvent(
            moment,
            text_in(sent, "conversation_id", "session_id"),
            cwd,
            prompt=text_in(sent, "prompt"),
            call=self.tools.read(sent["tool_name"], sent["tool_input"], cwd) if is_call else None,
            call_id=text_in(sent, "tool_use_id"),
            failed=name.endswith("failure"),
            was_continued=bool(sent.get("loop_count")),
        )

    def write(self, event: HookEvent, answer: HookAnswer) -> Payload:
        reason = answer.objection
        if not reason:
            return {"additional_context": answer.context}
        if event.moment == "call":
            return {"permission": "deny", "user_message": reason, "agent_message": reason}
        return {"followup_message": reason}


DIALECT = CursorDialect()

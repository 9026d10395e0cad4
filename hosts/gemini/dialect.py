"""Gemini CLI's hook input and output formats."""

import json
import os
import re

from hosts.base.hook_events import HookAnswer, HookEvent, Moment, Payload
from hosts.hooks.dialect import Dialect, call_digest, text_in
from hosts.hooks.live_transcript import wait_for
from hosts.reading.tool_calls import Tools

EVENTS: dict[str, Moment] = {
    "BeforeTool": "call",
    "AfterTool": "result",
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterAgent": "finish",
}


def _has_failed(response: Payload) -> bool:
    output = str(response.get("llmContent"))[-2000:]
    return bool(response.get("error") or re.search(r"(?m)^Exit Code: (?!0$)", output))


def _has_a_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True


class GeminiDialect(Dialect):
    tools = Tools(
        commands=("run_shell_command",),
        edits=("replace", "write_file"),
        delegates=("activate_skill", "invoke_agent"),
        mcp_prefix="mcp_",
    )

    def read(self, sent: Payload) -> HookEvent | None:
        moment, cwd = EVENTS[sent["hook_event_name"]], sent["cwd"]
        tool, given = text_in(sent, "tool_name"), sent.get("tool_input")
        return HookEvent(
            moment,
            sent["session_id"],
            cwd,
            transcript=text_in(sent, "transcript_path"),
            prompt=text_in(sent, "prompt").rpartition("</hook_context>")[2].strip(),
            call=self.tools.read(tool, given, cwd) if moment == "call" else None,
            call_id=call_digest(tool, given),
            failed=_has_failed(sent.get("tool_response") or {}),
            was_continued=bool(sent.get("stop_hook_active")),
        )

    def write(self, event: HookEvent, answer: HookAnswer) -> Payload:
        if answer.objection:
            return {"decision": "deny", "reason": answer.objection}
        context = {"hookSpecificOutput": {"additionalContext": answer.context}}
        notice = {"systemMessage": answer.notice} if answer.notice else {}
        return (context if answer.context else {}) | notice

    def is_with_a_person(self, event: HookEvent, sent: Payload) -> bool:
        """Whether the prompt is in logs.json, where only the interactive CLI logs typed prompts."""
        if not event.prompt:
            return _has_a_terminal()

        def find(text: bytes) -> str:
            own = (each for each in json.loads(text) if each["sessionId"] == event.session_id)
            return "typed" * any(each["message"].strip() == event.prompt for each in own)

        project = os.path.dirname(os.path.dirname(event.transcript))
        return bool(wait_for(os.path.join(project, "logs.json"), find))


DIALECT = GeminiDialect()

"""Copilot CLI's hook input and output formats."""

import json
import os
import re

from hosts.base.hook_events import HookAnswer, HookEvent, Moment, Payload
from hosts.hooks.dialect import Dialect, call_digest, text_in
from hosts.hooks.live_transcript import wait_for
from hosts.reading.tool_calls import Tools

EVENTS: dict[str, Moment] = {
    "preToolUse": "call",
    "postToolUse": "result",
    "postToolUseFailure": "result",
    "userPromptSubmitted": "prompt",
    "agentStop": "finish",
    "preCompact": "compaction",
}
_MOMENT_BY_KEY: dict[str, Moment] = {
    "toolResult": "result",
    "error": "result",
    "toolName": "call",
    "prompt": "prompt",
    "stopReason": "finish",
    "trigger": "compaction",
}
"""A payload does not name its event, so the first of these keys that it has decides."""


class CopilotDialect(Dialect):
    tools = Tools(
        commands=("bash", "powershell"),
        edits=("edit", "create", "str_replace", "insert", "str_replace_editor"),
        delegates=("skill", "task"),
    )
    silent_at: tuple[Moment, ...] = ("compaction",)

    def read(self, sent: Payload) -> HookEvent | None:
        moment = _MOMENT_BY_KEY[next(filter(sent.__contains__, _MOMENT_BY_KEY), "")]
        tool, given, cwd = text_in(sent, "toolName"), sent.get("toolArgs"), sent["cwd"]
        if isinstance(given, str) and given.startswith("{"):
            given = json.loads(given)
        output = text_in(sent.get("toolResult") or {}, "textResultForLlm")[-80:]
        return HookEvent(
            moment,
            text_in(sent, "parentAgentId", "sessionId"),
            cwd,
            agent_id=text_in(sent, "agentId"),
            prompt=text_in(sent, "prompt"),
            call=self.tools.read(tool, given, cwd) if moment == "call" else None,
            call_id=call_digest(tool, given),
            failed="error" in sent or bool(re.search(r"exit code (?!0>)", output)),
            was_continued=bool(sent.get("stop_hook_active")),
        )

    def write(self, event: HookEvent, answer: HookAnswer) -> Payload:
        if not answer.objection:
            return {"additionalContext": answer.context}
        if event.moment == "call":
            return {"permissionDecision": "deny", "permissionDecisionReason": answer.objection}
        return {"decision": "block", "reason": answer.objection}

    def is_with_a_person(self, event: HookEvent, sent: Payload) -> bool:
        """Whether the prompt is the newest in Copilot's history of interactively typed prompts."""

        def find(text: bytes) -> str:
            latest = json.loads(text).get("commandHistory", [])[:1]
            return "typed" * ([each.strip() for each in latest] == [event.prompt.strip()])

        home = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
        return bool(event.prompt and wait_for(f"{home}/command-history-state.json", find))


DIALECT = CopilotDialect()

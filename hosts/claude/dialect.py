"""How Claude Code's hooks differ from the protocol that it shares with Codex."""

import json
import os

from hosts.base.hook_events import HookAnswer, HookEvent, Payload
from hosts.hooks.dialect import text_in
from hosts.hooks.live_transcript import line_at, wait_for
from hosts.hooks.protocol import SharedProtocol


class ClaudeDialect(SharedProtocol):
    def read(self, sent: Payload) -> HookEvent | None:
        event = super().read(sent)
        if event and event.agent_id:
            folder = event.transcript.removesuffix(".jsonl")
            return event._replace(transcript=f"{folder}/subagents/agent-{event.agent_id}.jsonl")
        return event

    def write(self, event: HookEvent, answer: HookAnswer) -> Payload:
        if event.moment == "finish":
            # Context alone continues the turn. `block` would show the user an error as well.
            answer = HookAnswer(context=answer.objection)
        if event.moment == "prompt" and answer.objection:
            # Claude Code puts a blocked prompt back in its input box. `continue: false` would not,
            # but then the prompt and this answer would go to the model with the next request.
            answer = HookAnswer(objection=f"{answer.objection}\nCtrl+U clears what you typed.")
            own = {"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": True}
            return {**super().write(event, answer), "hookSpecificOutput": own}
        return super().write(event, answer)

    def is_with_a_person(self, event: HookEvent, sent: Payload) -> bool:
        is_headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith(("sdk", "mcp"))
        return not is_headless and (not event.prompt or text_in(sent, "source") in ("", "user"))

    def reply_of(self, event: HookEvent) -> str:
        def find(text: bytes) -> str:
            position = text.find(f'"{event.call_id}"'.encode())
            row = json.loads(line_at(text, position) or "{}") if position >= 0 else {}
            return str(row.get("message", {}).get("id", ""))

        return event.call_id and wait_for(event.transcript, find)


DIALECT = ClaudeDialect()

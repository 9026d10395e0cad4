"""How Codex's hooks differ from the protocol that it shares with Claude Code."""

import json
import os
import re

from hosts.base.hook_events import HookAnswer, HookEvent, Payload
from hosts.hooks.live_transcript import line_at, wait_for
from hosts.hooks.protocol import SharedProtocol

_CALL_OR_OUTPUT = rb'"type": ?"(?:function|custom_tool)_call(_output)?"'


def _first_call_of_reply(text: bytes, call_id: str) -> str:
    """Return the id of the first call in the same model reply as `call_id`, or "".

    Codex writes all of a reply's calls, then their outputs. A call made by a script (`exec-...`)
    has no row, and is assigned to the reply whose calls have no output yet.
    """
    first = b""
    for found in re.finditer(_CALL_OR_OUTPUT, text):
        first = b"" if found[1] else first or line_at(text, found.start())
        if first and f'"{call_id}"'.encode() in line_at(text, found.start()):
            break
    else:
        first = first if call_id.startswith("exec-") else b""
    return str(json.loads(first)["payload"].get("call_id")) if first else ""


class CodexDialect(SharedProtocol):
    def write(self, event: HookEvent, answer: HookAnswer) -> Payload:
        if event.moment == "call" and answer.objection:
            # Send the reason as context too: in Codex's code mode a refusal is an exception, which
            # the model's script may catch and hide.
            answer = answer._replace(context=answer.objection)
        return super().write(event, answer)

    def is_with_a_person(self, event: HookEvent, sent: Payload) -> bool:
        """The transcript's first row says what started the session."""
        if not os.path.isfile(event.transcript):
            # `codex exec --ephemeral` keeps no transcript, and says so with null.
            return sent.get("transcript_path", "") is not None
        with open(event.transcript, "rb") as file:
            return json.loads(file.readline())["payload"].get("source") in (None, "cli", "vscode")

    def reply_of(self, event: HookEvent) -> str:
        call_id = event.call_id
        return call_id and wait_for(event.transcript, lambda t: _first_call_of_reply(t, call_id))


DIALECT = CodexDialect()

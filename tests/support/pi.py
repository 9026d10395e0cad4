"""Writes small sessions in pi's format."""

import uuid
from pathlib import Path

from tests.support.transcripts import Session


class Pi(Session):
    host = "pi"

    def __init__(self, workspace, session_id=None, at=None, provider="local", **header):
        super().__init__(workspace, session_id, at)
        self.provider, self.model, self.leaf = provider, "stand-in", None
        first = {"type": "session", "version": 3, "id": self.id, "timestamp": self.stamp()}
        self.rows.append(first | {"cwd": self.workspace} | header)

    def usual_path(self):
        folder = f"--{self.workspace[1:].replace('/', '-')}--"
        name = f"2026-01-02T10-00-00-000Z_{self.id}.jsonl"
        return Path.home() / ".pi" / "agent" / "sessions" / folder / name

    def row(self, kind, **fields):
        parent, self.leaf = self.leaf, uuid.uuid4().hex[:8]
        own = {"type": kind, "id": self.leaf, "parentId": parent, "timestamp": self.stamp()}
        self.rows.append(own | fields)
        return self

    def message(self, role, content, **fields):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return self.row("message", message={"role": role, "content": blocks} | fields)

    def user(self, content):
        return self.message("user", content)

    def agent(self, content, stop="stop"):
        who = {"provider": self.provider, "model": self.model}
        return self.message("assistant", content, stopReason=stop, **who)

    def switch(self, provider):
        self.provider = provider
        return self.row("model_change", provider=provider, modelId=self.model)

    def call(self, name, given, output="ok", error=False):
        call_id = f"call_{uuid.uuid4().hex[:12]}"
        call = {"type": "toolCall", "id": call_id, "name": name, "arguments": given}
        self.agent([call], "toolUse")
        return self.message("toolResult", output, toolCallId=call_id, isError=error)

    def run(self, command, output="ok", error=False):
        return self.call("bash", {"command": command}, output, error)

    def edit(self, name, old="old", new="new"):
        return self.call("edit", {"path": name, "edits": [{"oldText": old, "newText": new}]})

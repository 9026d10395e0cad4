"""Writes small sessions in Copilot CLI's format."""

import uuid
from pathlib import Path

from tests.support.transcripts import Session

OWN_PROVIDER = {"isByok": True, "byokKind": "local_user", "providerType": "openai"}
GITHUB = {"isByok": False}


class Copilot(Session):
    host = "copilot"

    def __init__(self, workspace, session_id=None, at=None, usage=GITHUB, **start):
        super().__init__(workspace, session_id, at)
        self.usage = usage
        usual = {"sessionId": self.id, "version": 1, "selectedModel": "stand-in"}
        self.row("session.start", **usual | {"context": {"cwd": self.workspace}} | start)

    def usual_path(self):
        return Path.home() / ".copilot" / "session-state" / self.id / "events.jsonl"

    def row(self, kind, **data):
        own = {"type": kind, "data": data, "id": str(uuid.uuid4()), "timestamp": self.stamp()}
        self.rows.append(own)
        return self

    def user(self, text, **data):
        return self.row("user.message", content=text, **data)

    def agent(self, text):
        self.row("session.usage_record", usage=self.usage)
        return self.row("assistant.message", content=text, model="stand-in")

    def call(self, name, given, output="ok", error=False, form=None, **data):
        """`form` is what the user filled in for a question."""
        call = {"toolCallId": f"call_{uuid.uuid4().hex[:12]}"} | data
        self.row("tool.execution_start", toolName=name, arguments=given, **call)
        if form:
            self.row("human_response.recorded", response={"content": form}, **call)
        outcome = {"error": {"message": output}} if error else {"result": {"content": output}}
        return self.row("tool.execution_complete", success=not error, **outcome, **call)

    def run(self, command, output="ok", error=False):
        status = f"<shellId: 1 completed with exit code {int(error)}>"
        return self.call("bash", {"command": command}, f"{output}\n{status}")

    def edit(self, name, old="old", new="new"):
        given = {"path": f"{self.workspace}/{name}", "old_str": old, "new_str": new}
        return self.call("edit", given)

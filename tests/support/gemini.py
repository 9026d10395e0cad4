"""Writes small sessions as Gemini CLI stores them."""

import hashlib
import uuid
from pathlib import Path

from tests.support.transcripts import Session


class Gemini(Session):
    host = "gemini"

    def __init__(self, workspace, session_id=None, at=None, model="gemini-2.5-pro"):
        super().__init__(workspace, session_id, at)
        self.model = model
        self.hash = hashlib.sha256(self.workspace.encode()).hexdigest()
        self.rows.append({"sessionId": self.id, "projectHash": self.hash, "kind": "main"})

    def path_in(self, project, home=None):
        chats = (home or Path.home() / ".gemini") / "tmp" / project / "chats"
        return chats / f"session-2026-01-02T10-00-{self.id[:8]}.jsonl"

    def usual_path(self, home=None):
        path = self.path_in(Path(self.workspace).name, home)
        path.parent.mkdir(parents=True, exist_ok=True)
        (path.parent.parent / ".project_root").write_text(self.workspace)
        return path

    def row(self, kind, content, **fields):
        own = {"id": str(uuid.uuid4()), "timestamp": self.stamp(), "type": kind}
        self.rows += [own | {"content": content} | fields, {"$set": {"lastUpdated": self.stamp()}}]
        return self

    def user(self, *parts, **fields):
        return self.row("user", [{"text": p} if isinstance(p, str) else p for p in parts], **fields)

    def agent(self, text, **fields):
        return self.row("gemini", text, model=self.model, **fields)

    def call(self, name, given, output="ok", status="success"):
        response = {"output" if status == "success" else "error": output}
        result = [{"functionResponse": {"name": name, "response": response}}]
        call = {"id": name, "name": name, "args": given, "status": status, "result": result}
        return self.agent("", toolCalls=[call]).user(*result)

    def edit(self, name, old="old", new="new"):
        given = {"file_path": f"{self.workspace}/{name}", "old_string": old, "new_string": new}
        return self.call("replace", given)

"""Writes small transcripts in the hosts' own formats."""

import json
import os
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

HOUR = 3600
REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected. "


class Session:
    """Each method adds rows and returns the session, so that a conversation reads as a chain."""

    def __init__(self, workspace, session_id=None, at=None):
        self.workspace = str(workspace)
        self.id = session_id or str(uuid.uuid4())
        self.at = time.time() - 2 * HOUR if at is None else at
        self.rows = []

    def stamp(self):
        return datetime.fromtimestamp(self.at, UTC).isoformat().replace("+00:00", "Z")

    def talk(self, *messages):
        for message in messages:
            self.user(message).agent("Done.")
        return self

    def text(self):
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in self.rows)

    def save(self, path=None, age=HOUR):
        """Into the host's history under HOME, unless a path is given."""
        self.path = Path(path or self.usual_path())
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.text(), "utf-8")
        os.utime(self.path, (time.time() - age,) * 2)
        return self.path


class Claude(Session):
    host = "claude"
    entrypoint = "cli"

    def usual_path(self):
        folder = re.sub("[^A-Za-z0-9]", "-", self.workspace)[-200:]
        return Path.home() / ".claude" / "projects" / folder / f"{self.id}.jsonl"

    def row(self, kind, **fields):
        shared = {"sessionId": self.id, "cwd": self.workspace, "entrypoint": self.entrypoint}
        own = {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": self.stamp()}
        self.rows.append(own | shared | fields)
        return self

    def user(self, content, **fields):
        return self.row("user", message={"role": "user", "content": content}, **fields)

    def agent(self, text):
        return self._blocks({"type": "text", "text": text})

    def _blocks(self, *blocks):
        return self.row("assistant", message={"role": "assistant", "content": list(blocks)})

    def call(self, name, given, output="ok", error=False, **fields):
        """With an output of None the call gets no result."""
        call_id = f"toolu_{uuid.uuid4().hex[:12]}"
        self._blocks({"type": "tool_use", "id": call_id, "name": name, "input": given})
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
        if output is not None:
            self.user([result | ({"is_error": True} if error else {})], **fields)
        return self

    def run(self, command, output="ok", error=False):
        return self.call("Bash", {"command": command}, output, error)

    def edit(self, name, old="old", new="new", output="ok", error=False):
        given = {"file_path": f"{self.workspace}/{name}", "old_string": old, "new_string": new}
        return self.call("Edit", given, output, error)

    def fork(self):
        child = Claude(self.workspace, at=self.at)
        child.rows = [row | {"sessionId": child.id} for row in self.rows]
        return child


class Codex(Session):
    host = "codex"

    def __init__(self, workspace, session_id=None, at=None, **meta):
        super().__init__(workspace, session_id, at)
        self.row("session_meta", **{"id": self.id, "cwd": self.workspace, "source": "cli"} | meta)

    def usual_path(self):
        folder = Path.home() / ".codex" / "sessions" / "2026" / "01" / "02"
        return folder / f"rollout-2026-01-02T10-00-00-{self.id}.jsonl"

    def row(self, kind, **payload):
        self.rows.append({"timestamp": self.stamp(), "type": kind, "payload": payload})
        return self

    def user(self, text):
        self.row("event_msg", type="task_started", turn_id=str(uuid.uuid4()))
        return self.row("event_msg", type="user_message", message=text)

    def agent(self, text):
        content = [{"type": "output_text", "text": text}]
        return self.row("response_item", type="message", role="assistant", content=content)

    def call(self, name, given, output, changed=()):
        """A string is a custom tool's input, and anything else a function's arguments."""
        call_id = f"call_{uuid.uuid4().hex[:12]}"
        kind = "custom_tool_call" if isinstance(given, str) else "function_call"
        body = {"input": given} if isinstance(given, str) else {"arguments": json.dumps(given)}
        self.row("response_item", type=kind, name=name, call_id=call_id, **body)
        if changed:
            changes = {f"{self.workspace}/{each}": {"type": "update"} for each in changed}
            self.row(
                "event_msg", type="patch_apply_end", call_id="x", success=True, changes=changes
            )
        return self.row("response_item", type=f"{kind}_output", call_id=call_id, output=output)

    def run(self, command, output="ok", error=False):
        output = f"Process exited with code {int(error)}\nOutput:\n{output}"
        return self.call("exec_command", {"cmd": command}, output)

    def edit(self, name, old="old", new="new"):
        output = f"Success. Updated the following files:\nM {name}\n"
        return self.call("apply_patch", patch(name, old, new), output, changed=[name])


def patch(name, old="old", new="new"):
    return f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch"


def corrected(kind, workspace, rule="Keep money in cents", **options):
    """A session in which the stand-in agent finds one correction, and proposes this rule."""
    session = kind(workspace, **options).user("Add a discount.").edit("cart.py").agent("Added.")
    return session.user(f"No, not like that. RULE: {rule}").edit("cart.py").agent("Changed.")

"""Sets guards through the command line, and calls the installed hook as a host would."""

import json
import subprocess
import uuid

NO_PYTEST = {"runs": ["pytest"], "action": "deny"}


def git(folder, *arguments):
    identity = ("-c", "user.name=Dev", "-c", "user.email=dev@example.test")
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True)


def repository(folder, remote=None):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def worktree(checkout, folder):
    git(checkout, "worktree", "add", "-q", "-b", folder.name, folder)
    return folder


def guard_file(sca, guard):
    path = sca.home / "guard.json"
    path.write_text(json.dumps(guard))
    return path


def add_rule(sca, text, *options, project=None):
    return sca("rules", "--add", text, "--workspace", project or sca.project, *options)["rule_id"]


def guarded_rule(sca, guard, text="Run the tests with make test.", *options, project=None):
    rule_id = add_rule(sca, text, *options, project=project)
    sca("guard", "set", rule_id, "--file", guard_file(sca, guard))
    return rule_id


class Hook:
    """The command that `sca hooks install` wrote, run by a shell, for one session."""

    def __init__(self, sca):
        sca("hooks", "install", "--yes", "--host", "claude")
        settings = json.loads((sca.home / ".claude" / "settings.json").read_text())
        self.command = settings["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]
        self.project = sca.project
        self.session_id = str(uuid.uuid4())

    def send(self, data, cwd=None):
        """Its answer, or None if it printed nothing."""
        done = subprocess.run(
            self.command, shell=True, input=data, capture_output=True, cwd=cwd or self.project
        )
        assert done.returncode == 0
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        answer = json.loads(done.stdout or "{}")
        return answer.pop("hookSpecificOutput", {}) | answer or None

    def event(self, name, cwd=None, **fields):
        cwd = cwd or self.project
        sent = {"hook_event_name": name, "session_id": self.session_id, "cwd": str(cwd), **fields}
        return self.send(json.dumps(sent).encode(), cwd)

    def call(self, tool, given, cwd=None, **fields):
        """The reason for a refusal, or None if the call may go on. `told` gets any reminder."""
        answer = self.event("PreToolUse", cwd, tool_name=tool, tool_input=given, **fields) or {}
        assert answer.get("permissionDecision") in (None, "deny")
        self.told = answer.get("additionalContext", "")
        return answer.get("permissionDecisionReason")

    def run(self, command, cwd=None, **fields):
        return self.call("Bash", {"command": command}, cwd, **fields)

    def write(self, path, content="new\n", **fields):
        return self.call(
            "Write", {"file_path": str(self.project / path), "content": content}, **fields
        )

    def start(self, cwd=None):
        """What a new session is told, or None."""
        answer = self.event("SessionStart", cwd, source="startup")
        return answer and answer.get("additionalContext")

    def offer(self, **fields):
        """What the user is shown as a session starts."""
        return (self.event("SessionStart", source="startup", **fields) or {}).get("systemMessage")

    def prompt(self, text="Go on.", **fields):
        """What the model is told with a prompt."""
        answer = self.event("UserPromptSubmit", prompt=text, **fields) or {}
        assert "decision" not in answer
        return answer.get("additionalContext", "")

    def answer(self, text, **fields):
        """What the user is told of a prompt that the hook keeps from the model."""
        answer = self.event("UserPromptSubmit", prompt=text, **fields)
        assert answer["decision"] == "block"
        return answer["reason"]

    def stop(self, **fields):
        """Why the turn goes on, or nothing."""
        answer = self.event("Stop", **fields) or {}
        return answer.get("additionalContext") or answer.get("reason")

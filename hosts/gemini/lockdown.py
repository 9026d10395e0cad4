"""Starts Gemini CLI with no tool that can read or run anything, and no hook, skill or server."""

import json
from contextlib import suppress
from pathlib import Path

from hosts.gemini.project import chats_folder

_INERT_TOOL = "list_background_processes"
"""It lists only the session's own jobs. Google's API may refuse an empty list of tools."""

_SETTINGS = {
    "tools": {"core": [_INERT_TOOL], "discoveryCommand": ""},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "general": {"maxAttempts": 2},
}

# An administrator's settings win over a folder's, and may bring tools back. This denies them.
_POLICY = f"""\
[[rule]]
toolName = "{_INERT_TOOL}"
decision = "allow"
priority = 999

[[rule]]
toolName = "*"
decision = "deny"
priority = 998
"""


def lock_down(cwd: Path, scratch: Path, instructions: str) -> tuple[list[str], dict[str, str]]:
    """Prepare `cwd` for a call, and return the call's flags and variables.

    Calls that run side by side share `cwd`. `scratch` is this call's own.
    """
    (cwd / ".gemini").mkdir(parents=True, exist_ok=True)
    cwd.touch()
    # The empty `.env` ends the CLI's search for one in the folders above.
    for name, text in (("settings.json", json.dumps(_SETTINGS)), (".env", "")):
        (scratch / name).write_text(text, "utf-8")
        (scratch / name).replace(cwd / ".gemini" / name)
    system, policy = scratch / "instructions.md", scratch / "policy.toml"
    system.write_text(instructions, "utf-8")
    policy.write_text(_POLICY, "utf-8")
    flags = ["--extensions", "none", "--allowed-mcp-server-names", "none"]
    flags += ["--approval-mode", "default", "--policy", str(policy)]
    return flags, {
        # With --skip-trust in its place, the folder's settings are ignored.
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": str(system),
        # A container would see neither of the files above.
        "GEMINI_SANDBOX": "false",
        "GEMINI_CLI_IDE_WORKSPACE_PATH": "",
        # After a failure the CLI leaves a report here, with the whole prompt in it.
        "TMPDIR": str(scratch),
    }


def delete_saved_session(home: Path, cwd: Path, mark: str) -> None:
    """Delete the session whose prompt has this mark. A call that is killed prints no session id."""
    chats = chats_folder(home, cwd)
    for path in chats.glob("session-*") if chats else ():
        with suppress(OSError):
            if mark.encode() in path.read_bytes():
                path.unlink()

"""Starts Gemini CLI in a scratch home, with no tool that can read or run anything."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hosts.base.agent import AgentCall
from hosts.calling.process import MAX_STEPS
from hosts.calling.scratch_home import scratch_folder, sharing
from hosts.gemini.settings import read_settings

_LOGIN_FILES = (
    "oauth_creds.json",
    "google_accounts.json",
    "gemini-credentials.json",
    "installation_id",
)
_INERT_TOOL = "list_background_processes"
"""The only tool left enabled. It is harmless, and Google's API may reject an empty tool list."""

_SETTINGS = {
    "tools": {"core": [_INERT_TOOL]},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "general": {"maxAttempts": 2, "sessionRetention": {"enabled": False}},
}

# An administrator's settings win over the user's, and may bring tools back. This denies them.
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


def _settings(home: Path) -> dict[str, object]:
    """Return `_SETTINGS` plus the user's login type, model and privacy settings."""
    own = read_settings(home)
    auth = {"selectedType": own.login_type} if own.login_type else {}
    name = {"name": own.model_name} if own.model_name else {}
    model = {"maxSessionTurns": MAX_STEPS, **name}
    return {**_SETTINGS, "security": {"auth": auth}, "privacy": own.privacy, "model": model}


@contextmanager
def locked_down(home: Path, request: AgentCall) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Yield (flags, variables) for a tool-less call. Its session is saved only if `cwd` is set."""
    # The empty `.env` ends the CLI's search for one in the folders above.
    own = (request.cwd or request.folder) / ".gemini"
    own.mkdir(exist_ok=True)
    (own / ".env").touch()
    with (
        scratch_folder(request.folder) as scratch,
        sharing(home, scratch / ".gemini", _LOGIN_FILES, ["tmp"] * bool(request.cwd)),
    ):
        (scratch / ".gemini" / "settings.json").write_text(json.dumps(_settings(home)), "utf-8")
        system, policy = scratch / "instructions.md", scratch / "policy.toml"
        system.write_text(request.instructions_with_schema(), "utf-8")
        policy.write_text(_POLICY, "utf-8")
        flags = ["--extensions", "none", "--allowed-mcp-server-names", "none"]
        flags += ["--approval-mode", "default", "--policy", str(policy)]
        variables = {
            "GEMINI_CLI_HOME": str(scratch),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_SYSTEM_MD": str(system),
            # Telemetry would log the prompt, which has the session's text.
            "GEMINI_TELEMETRY_ENABLED": "false",
            # Gemini's sandbox container could not see the files written above.
            "GEMINI_SANDBOX": "false",
            "GEMINI_CLI_IDE_WORKSPACE_PATH": "",
            # After a failure the CLI leaves a report here, with the whole prompt in it.
            "TMPDIR": str(scratch),
        }
        yield flags, variables

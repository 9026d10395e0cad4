"""How Codex words its own failures. `hosts.failures` has the texts that it only relays."""

SIGNS = {
    "session_expired": r"no rollout found|thread not found|no saved session",
    "agent_logged_out": r"missing environment variable",
    "agent_offline": r"waiting for network|error sending request|stream disconnected",
    "agent_misconfigured": r"unknown (feature|configuration|variant)|error loading config|"
    r"model_providers|no prompt provided",
}

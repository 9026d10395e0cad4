"""How Claude Code words its own failures. `hosts.failures` has the texts that it only relays."""

SIGNS = {
    "session_expired": r"no conversation found",
    "answer_invalid": r"valid structured output|maximum number of turns",
    "agent_out_of_quota": r"maximum budget",
    "agent_logged_out": r"no_credential",
    "agent_misconfigured": r"input must be provided",
}

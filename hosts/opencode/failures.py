"""How OpenCode words its own failures. `hosts.failures` has the texts that it only relays."""

SIGNS = {
    "session_expired": r"session not found",
    "prompt_too_long": r"ContextOverflowError",
    "answer_invalid": r"MessageOutputLengthError",
    "agent_out_of_quota": r"exceeded your current quota|insufficient.(quota|balance|credits)",
    "agent_logged_out": r"ProviderAuthError|API key is missing|provider\.auth",
    "agent_offline": r"cannot connect to API",
    "agent_misconfigured": r"Config\w*Error|config file at|Provider(Init|ModelNotFound)Error",
}

NO_SUCH_MODEL = r"ModelNotFoundError|model not found|provider\.no-route|model unavailable"
"""It says this of a provider that is not logged in, too."""

"""How Copilot CLI words a failure. `hosts.failures` has the texts that it only relays."""

SIGNS = {
    "session_expired": r"no session, task, or name matched",
    "prompt_too_long": r"^context_limit\b|prompt token count.{0,40}exceeds",
    "agent_out_of_quota": r"^quota\b",
    "agent_logged_out": r"^(authentication|authorization)\b|no authentication information|"
    r"no github oauth token",
    "agent_offline": r"could not connect|fetch failed|error sending request",
    "agent_misconfigured": r"model.{0,80}not available|model is required|cannot be used with|"
    r"access denied by policy|offline mode requires|is not registered",
}

"""How Gemini CLI and Google's API word a failure. `hosts.failures` has the common texts."""

SIGNS = {
    "session_expired": r"invalid session identifier|no previous sessions|error resuming session",
    "agent_looping": r"max session turns",
    "model_refused": r"(response|prompt|content) (was |is )?blocked|safety|recitation|prohibited",
    "prompt_too_long": r"input token count.{0,40}exceeds",
    "agent_out_of_quota": r"exhausted your",
    "agent_logged_out": r"api key (not valid|expired)|status 41\b|error authenticating|"
    r"manual authorization is required|could not load the default credentials",
    "agent_offline": r"fetch failed|econnrefused|enotfound|etimedout|eai_again",
    "agent_misconfigured": r"not running in a trusted directory|status 52\b|"
    r"required one_of .tool_type.|requested entity was not found|location is not supported",
}

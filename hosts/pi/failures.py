"""How pi words a failure. It puts an API's HTTP status first. `hosts.failures` has the rest."""

SIGNS = {
    "session_expired": r"no session found matching",
    "agent_out_of_quota": r"^402\b",
    "agent_logged_out": r"^40[13]\b|no api key (found )?for|no models available|"
    r"authentication failed|token refresh failed",
    "agent_unavailable": r"^(408|429|5\d\d)\b",
    "agent_misconfigured": r"^404\b|unknown provider|ambiguous across providers|"
    r"invalid thinking level",
}

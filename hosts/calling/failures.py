"""Maps a host CLI's error output to a `CallFailed` with an error code and a next step."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from hosts.base.agent import CallFailed, Usage
from hosts.calling.process import MAX_OUTPUT_BYTES, MAX_STEPS, Finished

_LATER = "No attempt was counted, and the next drain tries again."
_STEPS = {
    "agent_logged_out": "Log in with `{login}`. To pay by API key, pass `--use-api-key {name}`.",
    "agent_out_of_quota": f"Wait for the limit to reset, or check the account's credit. {_LATER}",
    "agent_offline": f"Check the network and any proxy or gateway. {_LATER}",
    "agent_unavailable": f"The service is busy or down. {_LATER}",
    "agent_misconfigured": "Check --model, --effort and {name}'s own settings, upgrade {name} and "
    "sca, then run `sca doctor --live`.",
    "session_expired": "The host no longer has this conversation.",
    "prompt_too_long": "Run the drain with a smaller --max-bytes.",
    "answer_invalid": "Try another --model if this repeats.",
    "model_refused": "Try another --model, or drop the record with `sca forget ID`.",
    "agent_timeout": "Raise --timeout, or lower --max-bytes.",
    "agent_looping": "The model or its gateway never ends its turn. Try another --model.",
    "agent_crashed": "Run `sca doctor --live` to test the agent.",
    "interrupted": _LATER,
}

# What the vendors' APIs and common libraries say, which any CLI may relay. The first code that
# matches wins. A host's own wording is in its CLI's `signs`.
_SIGNS = {
    "prompt_too_long": r"prompt.is.too.long|prompt_too_long|context window|input exceeds|"
    r"context.length.exceeded|maximum context length",
    "model_refused": r"safeguards flagged|usage policy|content.(policy|filter)|flagged as",
    "agent_out_of_quota": r"usage.limit|hit your .{0,30}limit|quota exceeded|credit balance|"
    r"out of credits|exceeded your current quota|status 402\b",
    "agent_logged_out": r"not logged in|status 40[13]\b|unauthorized|failed to authenticate|"
    r"invalid api key|(log|sign) ?in again",
    "agent_offline": r"connection.(failed|refused|error)|unable to connect|request timed out",
    "agent_unavailable": r"status:? (408|429|5\d\d)\b|high demand|at capacity|overloaded|"
    r"rate.limit",
    "agent_misconfigured": r"status 404\b|valid.json.schema|invalid schema|"
    r"unsupported.(value|param)|"
    r"model.{0,80}(not supported|not exist|not.found|invalid)|"
    r"unknown option|unexpected argument|invalid value|is invalid",
}
_MOST_EXACT_FIRST = ("session_expired", "prompt_too_long", "model_refused", "answer_invalid")


def failure(code: str, name: str, message: str, login: str = "") -> CallFailed:
    step = _STEPS[code].format(name=name, login=login)
    lasting = code in ("agent_logged_out", "agent_misconfigured", "session_expired")
    return CallFailed(code, f"{name}: {message}", step, retryable=not lasting)


def not_installed(name: str, cause: str, next_step: str) -> CallFailed:
    return CallFailed(
        "agent_missing", f"{name} cannot be started: {cause}.", next_step
    ).before_any_call()


def history_at_risk(name: str, due: Sequence[Path]) -> CallFailed:
    """Return the error for not starting a CLI because its start-up would delete the `due` files."""
    shown = ", ".join(map(str, sorted(due)[:3])) + f" and {len(due) - 3} more" * (len(due) > 3)
    step = f"If they may go, start `{name}` yourself once. Or choose another --agent."
    return CallFailed(
        "history_at_risk", f"{name}: on starting, it would delete {shown}.", step
    ).before_any_call()


def recognise(said: str, own: Mapping[str, str]) -> str | None:
    """Return the error code for a CLI's output, or None. `own` maps codes to its own patterns."""
    for code in dict.fromkeys([*_MOST_EXACT_FIRST, *_SIGNS, *own]):
        if any(code in table and re.search(table[code], said, re.I) for table in (_SIGNS, own)):
            return code
    return None


def cut_short(name: str, finished: Finished, usage: Usage | None = None) -> CallFailed | None:
    """Return the error if sca killed the process or it failed across a system sleep, else None.

    `usage` is what the call had spent by then.
    """
    if finished.cut == "stopped":
        error = failure("interrupted", name, "the call was stopped.")
    elif finished.slept and (finished.cut or finished.status):
        error = failure("interrupted", name, "the machine slept during the call.")
    elif finished.cut == "timeout":
        error = failure("agent_timeout", name, "no answer came before the timeout.")
    elif finished.cut == "looping":
        error = failure("agent_looping", name, f"it was ended after {MAX_STEPS} model requests.")
    elif finished.cut == "overflow":
        error = failure("agent_crashed", name, f"it printed over {MAX_OUTPUT_BYTES >> 20} MiB.")
    else:
        return None
    error.usage = usage or Usage()
    return error

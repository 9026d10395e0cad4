"""Says in plain words what a guard does, to the person who approves it and to the agent."""

from collections.abc import Sequence

from pipeline.guards.session_state import PAUSE_SECONDS
from pipeline.storage.guard import Guard

_MINUTES = PAUSE_SECONDS // 60


def _either(values: Sequence[str]) -> str:
    *others, last = (f"`{value}`" for value in values)
    return f"{', '.join(others)} or {last}" if others else last


def _command(guard: Guard) -> str:
    words = f"runs {_either(guard.runs or ())}"
    if guard.with_flags:
        words += f" with {_either(guard.with_flags)}"
    if guard.without_flags:
        words += f" without {_either(guard.without_flags)}"
    if guard.unless_under:
        words += f" other than through {_either(guard.unless_under)}"
    if guard.unless_ran:
        words += f" after editing a file, and has not run {_either(guard.unless_ran)} since"
    return words


def _edit(guard: Guard) -> str:
    files = f"a file that matches {_either(guard.edits)}" if guard.edits else "any file"
    return f"adds a line that matches `{guard.adds}` to {files}" if guard.adds else f"edits {files}"


def _condition(guard: Guard) -> str:
    calls = [_command(guard)] if guard.runs else []
    calls += [_edit(guard)] if guard.edits or guard.adds else []
    branch = f", on branch {_either(guard.on_branch)}" if guard.on_branch else ""
    return ", or ".join(calls) + branch


def describe(guard: Guard) -> str:
    """All that the guard does, in one or two sentences."""
    if guard.action == "deny":
        return f"When the agent {_condition(guard)}, refuse the call and show it the rule."
    return (
        f"When the agent {_condition(guard)}, refuse the call once and show it the rule. "
        f"That agent may then go ahead for {_MINUTES} minutes."
    )


def reason_for(guard: Guard, rule_id: str, rule_text: str) -> str:
    """What the agent is told when this guard refuses its call."""
    then = (
        "This call is refused every time. Do not work around it: follow the rule, or ask the user."
        if guard.action == "deny"
        else "Follow the rule. If it does not apply here, or the user has asked for an exception, "
        "repeat the call and it will go through."
    )
    return (
        f"[sca guard {rule_id}] The user has this rule: {rule_text}\n"
        f"No part of the call ran. The guard stops an agent that {_condition(guard)}. {then}"
    )

"""Says in plain words what a guard does, to the person who approves it and to the agent."""

from collections.abc import Sequence

from hosts.base.hook_events import MARK
from pipeline.guards.session_state import PAUSE_SECONDS
from pipeline.storage.guard import Guard

_AT_A_CALL = {
    "watch": "count that, and say nothing",
    "remind": "remind it of the rule, once a turn",
    "pause": "refuse the call once and show it the rule, after which it may go ahead for "
    f"{PAUSE_SECONDS // 60} minutes",
    "deny": "refuse the call and show it the rule",
}
_AT_FINISH = {"pause": "have it go on once, and show it the rule"}
_NEXT_STEP = {
    "pause": "Follow the rule. If it does not apply here, or the user has asked for an exception, "
    "repeat the call and it will go through.",
    "deny": "This call is refused every time. Do not work around it: follow the rule, or ask the "
    "user.",
}


def _either(values: Sequence[str] | None) -> str:
    *others, last = (f"`{value}`" for value in values or ())
    return f"{', '.join(others)} or {last}" if others else last


def _joined(word: str, *parts: tuple[str, Sequence[str] | None]) -> str:
    """Format each (label, values) as "label `a` or `b`", and join with `word`. Skip empty ones."""
    return word.join(f"{words} {_either(values)}" for words, values in parts if values)


def _triggers(guard: Guard) -> str:
    named = _joined(" and ", ("edited", guard.edited), ("run", guard.ran))
    return "edited a file" if guard.follows_any_edit else named


def _exceptions(guard: Guard) -> str:
    steps = _joined(" or ", ("run", guard.unless_ran), ("used", guard.unless_used))
    since = f"{steps} since" if steps and _triggers(guard) else steps
    return " or ".join(filter(None, (since, _joined("", ("edited", guard.unless_edited)))))


def _moment(guard: Guard) -> str:
    """Describe the guard's trigger and conditions, as a phrase to follow "when the agent"."""
    files = _either(guard.edits) if guard.edits else "any file"
    edit = f"adds a line that matches `{guard.adds}` to {files}" if guard.adds else f"edits {files}"
    command = _joined(
        " ",
        ("runs", guard.runs),
        ("with", guard.with_flags),
        ("without", guard.without_flags),
        ("other than through", guard.unless_under),
    )
    moments = (
        edit * bool(guard.edits or guard.adds),
        _joined("", ("uses", guard.uses)),
        f"gets a prompt that matches `{guard.asked}`" * bool(guard.asked),
        "is about to end its turn" * guard.finish,
        command,
    )
    words = ", or ".join(filter(None, moments))
    if triggers := _triggers(guard):
        words += f", has {triggers}{' in it' * guard.finish}"
    if exceptions := _exceptions(guard):
        words += f", and has not {exceptions}"
    return words + _joined("", (", on branch", guard.on_branch))


def describe(guard: Guard) -> str:
    """All that the guard does, in one sentence."""
    if guard.finish and guard.action == "remind":
        unless = f", and has not yet {_exceptions(guard)}" * bool(_exceptions(guard))
        branch = _joined("", (", on branch", guard.on_branch))
        return f"When the agent has {_triggers(guard)}{unless}{branch}, {_AT_A_CALL['remind']}."
    actions = _AT_A_CALL | _AT_FINISH if guard.finish else _AT_A_CALL
    return f"When the agent {_moment(guard)}, {actions[guard.action]}."


def message_for(guard: Guard, rule_id: str, rule_text: str) -> str:
    """Return what the agent is told when this guard fires.

    Back-tests search transcripts for its `guard RULE_ID` prefix to find past interruptions.
    """
    rule = f"The user has this rule: {rule_text}"
    if guard.action == "remind":
        return f"{MARK}reminder] {rule}" + "\nSee to it before you finish." * guard.finish
    if guard.finish:
        then = (
            "See to it now. If it does not apply, or cannot be done, say so in a line and finish."
        )
        return (
            f"{MARK}guard {rule_id}] {rule}\nThe guard asks when an agent {_moment(guard)}. {then}"
        )
    why = f"No part of the call ran. The guard stops an agent that {_moment(guard)}."
    return f"{MARK}guard {rule_id}] {rule}\n{why} {_NEXT_STEP.get(guard.action, '')}"

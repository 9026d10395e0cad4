"""A model's proposal of a guard. The matcher checks it against the model's own examples."""

from collections.abc import Iterator

from pydantic import Field

from hosts.base.calls import Edit, ToolCall, full_path
from pipeline.analysis.checks import Fault, Refused, parse_as
from pipeline.base.model import Model
from pipeline.guards.bash.words import TooComplex
from pipeline.guards.checkouts import is_inside
from pipeline.guards.checks import compiled, faults_of
from pipeline.guards.matcher import Checkout, CompiledGuard, Match, actions_of, steps_of
from pipeline.guards.session_state import Origin, SessionState
from pipeline.storage.guard import Guard

_TOP = "/checkout"


class TrialCall(Model):
    """A command, or an edit of a path in the checkout."""

    command: str | None = Field(None, max_length=4000)
    path: str | None = Field(None, max_length=500)
    added: str | None = Field(None, max_length=4000)
    branch: str | None = Field(None, max_length=200)


class GuardProposal(Model):
    explanation: str = Field("", max_length=2000)
    guard: Guard | None
    must_match: list[TrialCall] = Field(default_factory=list, max_length=20)
    must_pass: list[TrialCall] = Field(default_factory=list, max_length=20)


def _matches(guard: CompiledGuard, trial: TrialCall) -> bool:
    """Try the call in a session that has just edited a file."""
    edits = (Edit(full_path(trial.path, _TOP), trial.added or ""),) if trial.path else ()
    checkout = Checkout(_TOP, trial.branch, (guard,))
    call = ToolCall(_TOP, trial.command or "", edits)
    try:
        actions = actions_of(call, (guard,))
    except TooComplex:
        return False
    steps = steps_of(actions, lambda path: [checkout] * is_inside(path, _TOP))
    return bool(Match(steps, SessionState({_TOP: {}}, {}), Origin(), lambda *_: False).hits)


def _faults(proposal: GuardProposal, guard: Guard) -> Iterator[tuple[str, str]]:
    if faults := list(faults_of(guard)):
        yield from (("guard", f"{fault}.") for fault in faults)
        return
    matcher = compiled(guard)
    for key, trials, should_match in (
        ("must_match", proposal.must_match, True),
        ("must_pass", proposal.must_pass, False),
    ):
        if not trials:
            yield key, "Give at least one call."
        for index, trial in enumerate(trials):
            if bool(trial.command) == bool(trial.path):
                yield f"{key}[{index}]", "Give either `command` or `path`."
            elif _matches(matcher, trial) != should_match:
                does = "does not match" if should_match else "matches"
                yield f"{key}[{index}]", f"The guard {does} this call."


def accept_proposal(answer: bytes) -> GuardProposal:
    """Raise `Refused` unless the guard is valid, and does to each example what the model says."""
    proposal = parse_as(GuardProposal, answer)
    faults = list(_faults(proposal, proposal.guard)) if proposal.guard else []
    if faults:
        raise Refused([Fault("schema_invalid", path, message) for path, message in faults])
    return proposal

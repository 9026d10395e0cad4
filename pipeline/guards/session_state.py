"""What the matcher and the hook remember of a session. All of it is bounded, and plain JSON."""

from typing import Any, NamedTuple

PAUSE_SECONDS = 600
_LEAST_READING_SECONDS = 1
"""Without reply ids, a call this soon after a refusal is assumed to be from the same reply."""
_MOST_ENTRIES = 2000


class Caller(NamedTuple):
    """When an event took place, and which agent made it."""

    at: float = 0
    agent_id: str = ""
    """Empty for the main agent."""
    call_id: str = ""
    transcript: str = ""


Mark = tuple[int, int, str, str]
"""An edit, command or tool use that met a guard's condition: (step, turn, transcript, call id).
The call id is empty if the step counts even when the call fails."""


class SessionState:
    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        """Raise `TypeError` if the stored state has another form."""
        self.turn = 0
        self.turn_id = ""
        self.steps = 0
        self.marks: dict[str, list[Mark]] = {}
        """The latest few marks, keyed by "CONDITION GUARD_ID CHECKOUT_ROOT"."""
        self.once: dict[str, bool] = {}
        """The keys of the once-per-turn actions, such as reminders, already done in this turn."""
        self.paused: dict[str, tuple[float, str]] = {}
        """For each guard and agent: when it last refused a call, and in which reply."""
        self.failed: dict[str, bool] = {}
        """The ids of the calls whose result was a failure."""
        self.waiting: dict[str, str] = {}
        """Maps a call id to the text to give the agent along with that call's result."""
        self.given: dict[str, str] = {}
        """For each agent and rule, the version of the rule that the hook has given it."""
        self.offer: dict[str, Any] = {}
        """The lesson that the user was last shown here, and has not answered."""
        self.last_answer: dict[str, Any] = {}
        """What `sca undo` would take back."""
        for name, value in dict(stored or {}).items():
            if type(value) is not type(getattr(self, name, None)):
                raise TypeError(name)
            setattr(self, name, value)

    def stored(self) -> dict[str, Any]:
        """Return the state as JSON values, with only the newest entries of each table."""
        return {
            name: dict(list(value.items())[-_MOST_ENTRIES:]) if isinstance(value, dict) else value
            for name, value in vars(self).items()
            if value
        }

    def start_turn(self, turn_id: str = "") -> None:
        self.turn, self.turn_id, self.once = self.turn + 1, turn_id, {}

    def is_first(self, *names: str) -> bool:
        """Return True the first time in a turn that this is called with these names."""
        key = " ".join(names)
        is_first, self.once[key] = key not in self.once, True
        return is_first

    def pauses(self, guard_id: str, caller: Caller, reply_id: str) -> bool:
        """Whether a `pause` guard refuses this call.

        It refuses the first call and the others in the same model reply, which were made before
        the agent saw the refusal. Later calls pass until `PAUSE_SECONDS` have elapsed.
        """
        key = f"{guard_id} {caller.agent_id}"
        at, refused_reply = self.paused.get(key, (0, ""))
        if key not in self.paused or abs(caller.at - at) >= PAUSE_SECONDS:
            self.paused[key] = caller.at, reply_id
            return True
        if reply_id and refused_reply:
            return reply_id == refused_reply
        return bool(caller.call_id) and caller.at - at < _LEAST_READING_SECONDS

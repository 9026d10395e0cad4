"""What the matcher and the hook remember of a session. All of it is bounded, and plain JSON."""

from typing import Any, NamedTuple

PAUSE_SECONDS = 600
_LEAST_READING_SECONDS = 1
"""Where nothing tells a model's replies apart, a quicker call is taken for the same reply."""
_MOST_ENTRIES = 2000


class Caller(NamedTuple):
    """When an event took place, and which agent made it."""

    at: float = 0
    agent_id: str = ""
    """Empty for the main agent."""
    call_id: str = ""
    transcript: str = ""


Mark = tuple[int, int, str, str]
"""An edit, command or use that a condition is about: its place in the session's order, its turn,
and the transcript and id of its call. The id is empty if it counts even when the call fails."""


class SessionState:
    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        """Raise `TypeError` if the stored state has another form."""
        self.turn = 0
        self.turn_id = ""
        self.steps = 0
        self.marks: dict[str, list[Mark]] = {}
        """The latest few marks, by their condition, their guard and their checkout."""
        self.once: dict[str, bool] = {}
        """What has been done in this turn that may be done only once in it."""
        self.paused: dict[str, tuple[float, str]] = {}
        """For each guard and agent: when it last refused a call, and in which reply."""
        self.failed: dict[str, bool] = {}
        """The ids of the calls whose result was a failure."""
        self.waiting: dict[str, str] = {}
        """For each call, the text that its agent is to be given with the result."""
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
        """Whether this is the first time in the turn that the thing with these names is done."""
        key = " ".join(names)
        is_first, self.once[key] = key not in self.once, True
        return is_first

    def pauses(self, guard_id: str, caller: Caller, reply_id: str) -> bool:
        """Whether a `pause` refuses this call. It does until that agent can have read a refusal."""
        key = f"{guard_id} {caller.agent_id}"
        at, refused_reply = self.paused.get(key, (0, ""))
        if key not in self.paused or abs(caller.at - at) >= PAUSE_SECONDS:
            self.paused[key] = caller.at, reply_id
            return True
        if reply_id and refused_reply:
            return reply_id == refused_reply
        return bool(caller.call_id) and caller.at - at < _LEAST_READING_SECONDS

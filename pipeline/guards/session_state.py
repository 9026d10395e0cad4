"""What the matcher remembers of a session, and when a `pause` lets a call through."""

from typing import NamedTuple

PAUSE_SECONDS = 600
_LEAST_READING_SECONDS = 1
"""Where no transcript tells a model's replies apart, a quicker call is taken for the same reply."""


class Origin(NamedTuple):
    """Where a call came from."""

    at: float = 0
    agent_id: str = ""
    """Empty for the main agent."""
    call_id: str = ""
    transcript: str = ""


class SessionState(NamedTuple):
    edited: dict[str, dict[str, list[str]]]
    """For each edited checkout: the guards whose `unless_ran` has run since, each with the
    transcript and the id of the call that ran it."""
    paused: dict[str, tuple[float, str]]
    """For each guard and agent: when it last refused a call, and in which reply of the model."""

    def pauses(self, guard_id: str, origin: Origin, reply_id: str) -> bool:
        """Whether a `pause` refuses this call. It does until that agent can have read a refusal."""
        key = f"{guard_id} {origin.agent_id}"
        at, refused_reply = self.paused.get(key, (0, ""))
        if key not in self.paused or abs(origin.at - at) >= PAUSE_SECONDS:
            self.paused[key] = origin.at, reply_id
            return True
        if reply_id and refused_reply:
            return reply_id == refused_reply
        return bool(origin.call_id) and origin.at - at < _LEAST_READING_SECONDS

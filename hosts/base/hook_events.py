"""What a hook is told and what it may answer, in one form for every host.

The hook imports this module at every event of an agent, so it uses the standard library only.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from hosts.base.calls import ToolCall

Moment = Literal["start", "subagent", "prompt", "call", "result", "finish", "compaction"]
Payload = Mapping[str, Any]

OWN_SESSION = "SCA_OWN_SESSION"
"""A variable that tells the hooks that sca itself started this session."""
MARK = "[sca "
"""Starts every text that a hook gives to a model, so that no reader takes it for the user's."""
CONTEXT_BYTES = 9900
"""The longest text from a hook that every host gives to the model whole."""

_TYPED_ANSWER = re.compile(r"(?is)\s*sca\s+(?:(yes|no|undo)\s*|(rule)\s*[:：](.*))")


def typed_answer(prompt: str) -> tuple[str, str] | None:
    """If the whole prompt is meant for sca, return its verb and the text after `sca rule:`."""
    found = _TYPED_ANSWER.fullmatch(prompt)
    return found and ((found[1] or found[2]).lower(), (found[3] or "").strip())


class HookEvent(NamedTuple):
    moment: Moment
    session_id: str
    """A subagent's event has its parent's."""
    cwd: str
    agent_id: str = ""
    """Empty for the main agent."""
    turn_id: str = ""
    transcript: str = ""
    """The file in which this agent's calls are written."""
    prompt: str = ""
    call: ToolCall | None = None
    call_id: str = ""
    reply_id: str = ""
    """The same for all the calls that the model made at once, if the host says so."""
    failed: bool = False
    """For a result: the call was refused, or ended with an error."""
    was_continued: bool = False
    """For the end of a turn: some hook has continued this turn already."""


class HookAnswer(NamedTuple):
    """There is no way to answer `allow`, which would skip the user's own permission prompt."""

    context: str = ""
    """Text for the model."""
    objection: str = ""
    """The reason to refuse a call, to continue a turn, or to keep a prompt from the model."""
    notice: str = ""
    """Text for the user, which the model does not see."""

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
"""The prefix of all text that sca's hook gives a model, so it is never read as a user message."""
CONTEXT_BYTES = 9900
"""The longest hook output that every host passes to the model without truncating it."""

_TYPED_ANSWER = re.compile(r"(?is)\s*sca\s+(?:(yes|no|undo)\s*|(rule)\s*[:：](.*))")


def typed_answer(prompt: str) -> tuple[str, str] | None:
    """Parse `sca yes`, `sca no`, `sca undo` or `sca rule: TEXT` to (verb, TEXT), else None."""
    found = _TYPED_ANSWER.fullmatch(prompt)
    return found and ((found[1] or found[2]).lower(), (found[3] or "").strip())


class HookEvent(NamedTuple):
    moment: Moment
    session_id: str
    """For a subagent's event, this is the parent session's id."""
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
    """Shared by all calls made in one model reply. Empty if the host does not report it."""
    failed: bool = False
    """For a result: the call was refused, or ended with an error."""
    was_continued: bool = False
    """For the end of a turn: some hook has continued this turn already."""


class HookAnswer(NamedTuple):
    """A hook's reply. It cannot `allow` a call: that would skip the user's permission prompt."""

    context: str = ""
    """Text for the model."""
    objection: str = ""
    """The reason to refuse a call, to continue a turn, or to keep a prompt from the model."""
    notice: str = ""
    """Text for the user, which the model does not see."""

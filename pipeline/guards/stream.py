"""Turns a past session's transcripts into the stream of events that its hook would have seen."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from hosts.base.events import ANSWER_NOTE, ARGUMENTS_NOTE, REFUSAL_NOTE, USER_RAN, Event, PastCall
from hosts.base.hook_events import MARK

_INTERRUPTION = re.compile(re.escape(MARK) + r"guard ([\w-]+)\]")
_TICK = 0.0001
"""Seconds added to a turn's end, so that subagent events with the same time sort before it."""


class PastEvent(NamedTuple):
    moment: Literal["prompt", "call", "finish", "compaction", "interruption"]
    """An `interruption` records that a live guard refused a call or kept a turn from ending."""
    at: float
    path: str
    """The path of the transcript that contains the event."""
    line: int
    agent_id: str
    """Empty for the main agent."""
    cwd: str
    key: str = ""
    """Identifies a prompt or a call. Its copy in a forked session has the same key."""
    text: str = ""
    """A prompt's words, or the id of the rule that interrupted."""
    past: PastCall | None = None
    failed: bool = False


def _prompt_in(event: Event) -> str | None:
    """Return the text of the prompt, if this event starts a turn."""
    note = event.note or ""
    if event.kind == "user_text" and not note.startswith((ANSWER_NOTE, REFUSAL_NOTE)):
        command = note.partition(ARGUMENTS_NOTE)[2].partition(";")[0]
        return f"{command} {event.text}".strip()
    if event.kind == "tool_call" and event.text.startswith(f"{USER_RAN}/"):
        return event.text.removeprefix(USER_RAN)
    return "" if event.kind == "prompt" else None


def stream_of(
    path: str, events: Iterable[Event], agent_id: str, saved_at: float
) -> Iterator[PastEvent]:
    """Yield one transcript's events, adding a "finish" after each turn that ends in a text reply.

    An event with no timestamp gets that of the previous event, or else `saved_at`.
    """
    here = PastEvent("prompt", 0, path, 0, agent_id, "")
    has_replied = False
    for event in events:
        prompt = None if agent_id else _prompt_in(event)
        if has_replied and not agent_id and (prompt is not None or event.kind == "finish"):
            here = here._replace(at=here.at + _TICK)
            yield here._replace(moment="finish")
        at = here.at or saved_at
        with suppress(ValueError, OverflowError):
            at = max(datetime.fromisoformat(event.at or "").timestamp(), here.at)
        here = PastEvent("prompt", at, path, event.line, agent_id, event.folder or here.cwd)
        if event.kind == "compaction":
            yield here._replace(moment="compaction")
            continue
        has_replied = event.kind == "assistant_text"
        if prompt is not None:
            yield here._replace(key=event.key or f"{event.at or path} {prompt[:80]}", text=prompt)
        elif past := event.past:
            key, failed = past.id or f"{path} {event.line}", event.succeeded is False
            yield here._replace(moment="call", key=key, past=past, failed=failed)
        elif event.kind in ("tool_result", "finish") and MARK in event.text:
            for rule_id in dict.fromkeys(_INTERRUPTION.findall(event.text)):
                yield here._replace(moment="interruption", text=rule_id)
    if has_replied and not agent_id:
        yield here._replace(moment="finish", at=here.at + _TICK)

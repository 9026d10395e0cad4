"""What the user said and what the agent had done: in brief on a card, or in full."""

from collections.abc import Sequence
from datetime import UTC, datetime

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from pipeline.base.text import counted, folded, shorten
from pipeline.decisions.sayings import Saying, is_terse
from runner.base.screen import Screen, styled, when, wrapped
from runner.views.pager import Sheet
from runner.views.review import quote

_ISSUE_CHARS = 140
_EVENT_CHARS = 300
_EVENTS = {
    "assistant_text": "The agent said",
    "tool_call": "The agent called",
    "tool_result": "The call gave",
    "file_edit": "The agent edited",
    "interrupt": "You interrupted it",
    "approval": "You refused",
}


def day_of(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC).astimezone():%Y-%m-%d}"


def _indented(text: str, width: int, style: str = "") -> Padding:
    return Padding(wrapped(text, width - 2, style), (0, 0, 0, 2))


def _end_of(text: str, chars: int) -> str:
    text = folded(text)
    return text if len(text) <= chars else "…" + text[1 - chars :].lstrip()


def _agent_did(saying: Saying, width: int) -> str:
    """Say what the agent had done: in the model's words, or else with the end of its reply.

    The reply is shown only if the user's words are too few to be understood without it.
    """
    if saying.issue:
        return f"The agent: {shorten(saying.issue, _ISSUE_CHARS)}"
    replies = [each.excerpt for each in saying.before if each.kind == "assistant_text"]
    lead = "It had said: "
    return (
        lead + _end_of(replies[-1], width - len(lead)) if replies and is_terse(saying.quote) else ""
    )


def in_brief(saying: Saying, width: int) -> list[RenderableType]:
    heading = f"{day_of(saying.at)} · {saying.host}"
    did = _agent_did(saying, max(width - len(heading) - 3, 30))
    return [
        wrapped(" · ".join(filter(None, (heading, did))), width, "dim"),
        _indented(f"“{quote(saying.quote)}”", width),
    ]


def _in_full(saying: Saying, width: int) -> list[RenderableType]:
    moment = when(datetime.fromtimestamp(saying.at, UTC))
    parts: list[RenderableType] = [
        styled(f"\n{moment} · {saying.host} · sca review {saying.record_id[:12]}", "cyan")
    ]
    for event in saying.before:
        cut = _end_of if event.kind == "assistant_text" else shorten
        label = _EVENTS.get(event.kind, event.kind)
        parts.append(_indented(f"{label}: {cut(event.excerpt, _EVENT_CHARS)}", width, "dim"))
    if saying.issue:
        parts.append(_indented(f"What was wrong: {saying.issue}", width, "dim"))
    return [*parts, _indented(f"You: “{saying.message}”", width)]


def evidence_sheet(screen: Screen, lessons: Sequence[tuple[str, Sequence[Saying]]]) -> Sheet:
    """Render each lesson's title, then every time that the user said it, the latest first."""
    width = screen.console.width
    parts: list[RenderableType] = []
    for title, sayings in lessons:
        parts += [Text()] * bool(parts)
        parts.append(wrapped(f"{title}: said {counted(len(sayings), 'time')}", width, "bold"))
        for saying in reversed(sayings):
            parts += _in_full(saying, width)
    return Sheet(Group(*parts))

"""Reads what `opencode run --format json` prints."""

import re

import msgspec
from msgspec import Struct

from hosts.base.agent import Reply, Usage
from hosts.calling.failures import cut_short
from hosts.calling.process import Finished
from hosts.calling.program import Program
from hosts.reading.rows import decode_or_none

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LOG_LINE = re.compile(r"^(?:timestamp=|ERROR ).*", re.MULTILINE)
_SAID_CHARS = 400


class _Cache(Struct):
    read: int = 0
    write: int = 0


class _Tokens(Struct):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


class _Part(Struct):
    text: str = ""
    tokens: _Tokens | None = None
    cost: float | None = None

    def usage(self) -> Usage:
        if (used := self.tokens) is None:
            return Usage()
        sent = used.input + used.cache.read + used.cache.write
        # The cost is 0 for any model whose price OpenCode does not know.
        return Usage(sent, used.output + used.reasoning, self.cost or None)


class _Details(Struct):
    message: str = ""
    status: int | None = msgspec.field(default=None, name="statusCode")
    ref: str = ""
    """The id of the log line that has the cause of an unexpected error."""


class _Error(Struct):
    name: str = ""
    data: _Details = msgspec.field(default_factory=_Details)
    type: str = ""
    message: str = ""
    """OpenCode 2 gives this and `type`, in place of `data` and `name`."""


class _Event(Struct):
    type: str = ""
    session_id: str | None = msgspec.field(default=None, name="sessionID")
    part: _Part = msgspec.field(default_factory=_Part)
    error: _Error | None = None


_EVENT = msgspec.json.Decoder(_Event)


def last_words(finished: Finished) -> str:
    """The end of stderr, less the log lines, which may quote the request."""
    text = _LOG_LINE.sub("", _COLOUR.sub("", finished.stderr.decode(errors="replace")))
    return f"exit status {finished.status}. {' '.join(text.split())[-_SAID_CHARS:]}".strip()


def _described(error: _Error, log: str) -> str:
    if error.type:
        return f"{error.type}: {error.message}"[:_SAID_CHARS]
    details = error.data
    cause = details.ref and re.search(rf'ref={re.escape(details.ref)} error="([^"]*)', log)
    status = f" (status {details.status})" if details.status else ""
    return (cause[1] if cause else f"{error.name}{status}: {details.message}")[:_SAID_CHARS]


def reply_from(finished: Finished, cli: Program) -> Reply:
    """Return the reply in OpenCode's output, or raise `CallFailed`."""
    events = [decode_or_none(_EVENT, line) or _Event() for line in finished.stdout.splitlines()]
    usage = sum((event.part.usage() for event in events if event.type == "step_finish"), Usage())
    if cut := cut_short("opencode", finished, usage):
        raise cut
    errors = [event.error for event in events if event.error]
    if errors or finished.status:
        log = finished.stderr.decode(errors="replace")
        said = " ".join(_described(error, log) for error in errors) or last_words(finished)
        raise cli.failed(said, usage)
    texts = [event.part.text for event in events if event.type == "text"]
    session_id = next((event.session_id for event in events if event.session_id), None)
    return Reply(texts[-1] if texts else "", usage, session_id)

"""What a call to an agent is given, what comes back, and how it can fail."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hosts.base.errors import ScaError

_MAX_OBJECTS = 200
_END_OF_THINKING = re.compile(r"</(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_OBJECT_OR_THINKING = re.compile(
    rf'(?P<thinking>{_END_OF_THINKING.pattern})|\{{\s*+(?:"|\}}\s*(?:```\s*)?\Z)', re.IGNORECASE
)


@dataclass(frozen=True)
class Tuning:
    model: str | None = None
    effort: str | None = None
    use_api_key: bool = False


@dataclass(frozen=True)
class Usage:
    """The tokens and cost of calls. None means that the host did not report it."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)

    def __add__(self, other: "Usage") -> "Usage":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Usage(*(b if a is None else round(a + (b or 0), 6) for a, b in pairs))


@dataclass(frozen=True)
class AgentCall:
    prompt: str
    folder: Path
    """An empty folder for files that the CLI takes by path, such as the system prompt."""
    timeout: float
    instructions: str | None
    """The system prompt of a locked-down (tool-less) call. None runs the user's normal setup."""
    schema: dict[str, object] | None = None
    packet: Path | None = None
    cwd: Path | None = None
    """The working directory of a resumable conversation. With None the host saves no session."""
    resume: str | None = None

    def instructions_with_schema(self) -> str:
        """Return the system prompt with the schema appended, for a CLI that has no flag for it."""
        demand = "Answer with one JSON object and nothing else. It must match this JSON Schema:"
        schema = f"\n\n{demand}\n{json.dumps(self.schema, separators=(',', ':'))}\n"
        return (self.instructions or "") + (schema if self.schema else "")


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage = field(default_factory=Usage)
    session_id: str | None = None


class CallFailed(ScaError):
    """A call that gave no answer."""

    usage = Usage()
    started = True
    """False when no model call was made."""

    def before_any_call(self) -> Self:
        self.started = False
        return self

    @property
    def blames_agent(self) -> bool:
        """Whether the agent is at fault, so that any other call would fail too."""
        return self.code in NEEDS_USER or self.code in PASSING


NEEDS_USER = frozenset({"agent_missing", "agent_logged_out", "agent_misconfigured"})
PASSING = frozenset({"agent_out_of_quota", "agent_offline", "agent_unavailable", "interrupted"})


@dataclass(frozen=True)
class Login:
    ok: bool
    detail: str
    """Which account pays for calls, or why the login is unusable."""


class Agent(ABC):
    name: str

    @abstractmethod
    def ask(self, request: AgentCall) -> Reply:
        """Make one call, or raise `CallFailed`."""


def inert_json(value: object) -> str:
    """Return JSON with `@` and `$` escaped: hosts expand `@path` to a file, `$name` to a skill."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    text = text.encode(errors="backslashreplace").decode()
    return text.replace("@", r"\u0040").replace("$", r"\u0024")


def json_in(reply: str) -> str | None:
    """Return the JSON object in a reply that may also have a code fence, prose or thinking.

    If there are several, return the last. If one is truncated, return None rather than an object
    nested inside it.
    """
    found, position = None, 0
    for _ in range(_MAX_OBJECTS):
        start = _OBJECT_OR_THINKING.search(reply, position)
        if start is None:
            return found
        if start["thinking"]:
            # What came before may be thinking too: some servers drop the opening tag.
            found, position = None, start.end()
            continue
        try:
            position = json.JSONDecoder().raw_decode(reply, start.start())[1]
            found = reply[start.start() : position]
        except (ValueError, RecursionError):
            thinking = _END_OF_THINKING.search(reply, start.end())
            if thinking is None:
                return None
            position = thinking.start()
    return None


def whole_prompt(instructions: str, schema: object, prompt: str) -> str:
    """Join instructions, schema and prompt, for an agent with no system prompt or schema option."""
    return f"{instructions}\n## JSON Schema of the answer\n\n{inert_json(schema)}\n\n{prompt}"

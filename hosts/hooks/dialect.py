"""The base class of dialects, which convert a host's hook payloads to and from sca's types.

The hook imports a dialect at every agent event, so dialects use the standard library only.
"""

import json
import zlib
from collections.abc import Collection

from hosts.base.hook_events import HookAnswer, HookEvent, Moment, Payload
from hosts.reading.tool_calls import Tools


def text_in(sent: Payload, *keys: str) -> str:
    """Return the first of these fields that holds some text."""
    return next((text for text in map(sent.get, keys) if text and isinstance(text, str)), "")


def call_digest(tool: str, arguments: object) -> str:
    """Return an id that pairs a call with its result, for a host that provides no call ids."""
    return f"{zlib.crc32(json.dumps([tool, arguments], sort_keys=True).encode()):x}"


class Dialect:
    """The defaults suit sca's own plugins, whose payloads already use sca's field names."""

    tools: Tools
    silent_at: Collection[Moment] = ("call", "compaction")
    """The moments at which the host gives no hook text to the model, so sca sends it later."""
    takes_answers = True
    """The hook can answer a prompt such as `sca yes`, and keep it from the model."""

    def has_own_entry(self) -> bool:
        """Whether this host's own hook file has an sca entry.

        Cursor also runs Claude Code's hooks, so this prevents handling an event twice.
        """
        return False

    def read(self, sent: Payload) -> HookEvent | None:
        """Convert a payload to an event, or None to ignore it. A malformed payload may raise."""
        names = ("session_id", "cwd", "agent_id", "prompt", "call_id", "reply_id")
        texts: Payload = {name: text_in(sent, name) for name in names}
        call = self.tools.read(sent["tool"], sent["input"], sent["cwd"]) if "tool" in sent else None
        return HookEvent(sent["moment"], call=call, failed=bool(sent.get("failed")), **texts)

    def write(self, event: HookEvent, answer: HookAnswer) -> Payload:
        return answer._asdict()

    def is_with_a_person(self, event: HookEvent, sent: Payload) -> bool:
        """Whether a person is typing in this session, rather than a script or another agent."""
        return sent.get("is_person") is True

    def reply_of(self, event: HookEvent) -> str:
        """Return an id for the model's reply that made a call, or "" if that is unknown."""
        return event.reply_id

    def has_failed(self, transcript: str, call_id: str) -> bool:
        """Whether an earlier call failed, for a host that sends no event with its result."""
        return False

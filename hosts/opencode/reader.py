"""Reads an OpenCode session's messages into events. An event's `line` is its message's number."""

import re
import zlib
from collections.abc import Callable, Iterable

from hosts.base.events import (
    ANSWER_NOTE,
    REFUSAL_NOTE,
    RUN,
    USER_RAN,
    Head,
    ReadOptions,
    Transcript,
)
from hosts.base.hook_events import MARK
from hosts.opencode import rows
from hosts.opencode.dialect import DIALECT
from hosts.opencode.rows import Asked, Message, Outcome, Part, State, StoredMessage
from hosts.reading.reader import REPLY_CHARS, Reader
from hosts.reading.rows import UNREADABLE, decode, decode_or_none
from hosts.reading.tags import unwrap

Decoded = tuple[Message, list[Part]]
Subagents = Callable[[str], Iterable[StoredMessage]]
"""Given the id of a subagent's session, its messages."""

_BY_A_PLUGIN = re.compile(r"<!--\s*\w*INTERNAL\w*\s*-->\Z")
"""Plugins end the prompts that they send with a mark such as `<!-- OMO_INTERNAL_INITIATOR -->`."""
_USERS_COMMAND = "The following tool was executed by the user"


def _refusal(state: State) -> str | None:
    """Return the user's reason for refusing the call (may be ""), or None if it was not refused."""
    error = state.error.removeprefix("Error: ")
    return (
        error.partition(rows.REFUSAL_WITH_REASON)[2].strip()
        if error.startswith(rows.REFUSALS)
        else None
    )


def _typed_in(part: Part) -> str:
    """The user's own words in a text part. A review comment is in a part that OpenCode wrote."""
    if part.metadata and part.metadata.opencode_comment:
        return part.metadata.opencode_comment.comment.strip()
    text = part.text.strip()
    return "" if part.synthetic or part.ignored or _BY_A_PLUGIN.search(text[-200:]) else text


class OpenCodeReader(Reader[Decoded]):
    tools = DIALECT.tools

    def __init__(
        self, head: Head, options: ReadOptions, subagents: Subagents | None = None
    ) -> None:
        super().__init__(head, options)
        self._subagents = subagents
        self._subagents_read: set[str] = set()
        self._unreadable = 0
        self._message = Message("")
        self._last_prompt = ""
        self._may_be_replayed = False
        self._user_ran_it = False

    def read_messages(self, messages: Iterable[StoredMessage]) -> Transcript:
        for self.line, stored in enumerate(messages, 1):
            if observe := self.options.observe:
                observe(b"".join(map(bytes, (stored.info, *stored.parts))))
            if decoded := self._decode(stored):
                self.take(decoded)
        return Transcript(self.head, self.events, self.line, self._unreadable, self.prompted)

    def _decode(self, stored: StoredMessage) -> Decoded | None:
        message = decode_or_none(rows.MESSAGE, stored.info)
        if message is None:
            self._unreadable += 1
            return None
        parts = []
        for data in stored.parts:
            try:
                parts.append(decode(rows.PART, data))
            except UNREADABLE:
                self._unreadable += self.is_read(bytes(data))
        return message, parts

    def is_read(self, line: bytes) -> bool:
        kind = decode_or_none(rows.PART_TYPE, line)
        return kind is None or kind.type in ("text", "tool")

    def take(self, row: Decoded) -> None:
        self._message, parts = row
        if self._message.role == "user":
            self._prompt(parts)
        elif self._message.role == "assistant" and not self._message.is_summary:
            self._reply(parts)

    def _say(self, text: str, note: str, at: float | None = None, wrapped: str = "") -> None:
        # A fork gives its copies new ids, but keeps their times.
        created = self._message.time.created
        checksum = zlib.crc32((wrapped or text).encode())
        key = f"opencode/{created:.0f}/{checksum}" if created else None
        self.add_message(text, key, at or created, note, wrapped)

    def _prompt(self, parts: list[Part]) -> None:
        texts = [part for part in parts if part.type == "text"]
        self.prompted |= bool(texts) or any(part.type in ("file", "subtask") for part in parts)
        self._user_ran_it = any(part.synthetic and part.text == _USERS_COMMAND for part in texts)
        typed = list(map(_typed_in, texts))
        if len(texts) == 1 and texts[0].synthetic and texts[0].text.startswith(MARK):
            self.mark("finish", texts[0].text)
        # After a request that was too long, OpenCode compacts and saves the last prompt again.
        is_copy = self._may_be_replayed and self._last_prompt in typed
        self._may_be_replayed = any(part.type == "compaction" and part.overflow for part in parts)
        if is_copy or not any(typed) or self.head.kind == "subagent":
            return
        self._last_prompt = next(filter(None, typed))
        wrapped = "\n".join(filter(None, typed))
        has_image = any(part.mime.startswith("image/") for part in parts)
        if text := unwrap(wrapped):
            self._say(text, "image attached" if has_image else "", wrapped=wrapped)

    def _reply(self, parts: list[Part]) -> None:
        message = self._message
        self.folder = (message.path and message.path.cwd) or self.folder
        self.at = message.time.created
        self.reply_id = str(self.at or self.line)
        for part in parts:
            if part.type == "tool" and part.state:
                self._call(part.tool, part.state)
            elif part.type == "text" and part.text.strip() and not self.skimming:
                self.add("assistant_text", part.text, REPLY_CHARS)
        if message.was_interrupted:
            self.interrupt()

    def _call(self, tool: str, state: State) -> None:
        outcome = decode_or_none(rows.OUTCOME, state.metadata) or Outcome()
        reason = _refusal(state)
        # A command that was killed says `completed` too, but has no exit code.
        killed = tool == "bash" and outcome.exit is None
        cut_off = self._message.was_interrupted and (killed or state.status != "completed")
        failed = state.status == "error" or bool(outcome.exit)
        call_id = f"{self.reply_id}/{len(self.events)}"
        self.add_call(tool, state.input, call_id)
        for event in self.open_calls.pop(call_id):
            if self._user_ran_it:
                event.text = event.text.replace(RUN, USER_RAN, 1)
                event.past = None
            event.stopped = cut_off or reason is not None
            if failed or (state.status == "completed" and not cut_off):
                event.succeeded = not failed
        if reason is not None:
            self.refused()
            if reason:
                self._say(reason, REFUSAL_NOTE, state.time.end)
        elif failed and not cut_off:
            output = decode_or_none(rows.TEXT, state.output) or ""
            self.add_failure(state.error or f"Exit code {outcome.exit}\n{output}")
        if tool == "question":
            self._answers(decode_or_none(rows.ASKED, state.input) or Asked(), outcome, state)
        elif tool == "task" and (subagent := outcome.session_id or outcome.second_session_id):
            self._refusals_in(subagent)

    def _answers(self, given: Asked, outcome: Outcome, state: State) -> None:
        for asked, answers in zip(given.questions, outcome.answers, strict=False):
            offered = {option.label for option in asked.options}
            for answer in answers:
                if answer.strip() and answer not in offered:
                    note = f"{ANSWER_NOTE}{asked.question}"
                    self._say(answer.strip(), note, state.time.end)

    def _refusals_in(self, session_id: str) -> None:
        """Add the subagent's calls that the user refused, with the reasons that they typed.

        OpenCode asks for a reason only in a subagent, whose session sca does not analyse
        separately.
        """
        if self._subagents is None or session_id in self._subagents_read:
            return
        self._subagents_read.add(session_id)
        parent = self._message
        for message, parts in filter(None, map(self._decode, self._subagents(session_id))):
            # Skip another provider's messages: this session's text goes only to its own provider.
            if message.provider == parent.provider:
                self._message = message
                for part in parts:
                    if part.state and _refusal(part.state):
                        self._call(part.tool, part.state)
        self._message = parent

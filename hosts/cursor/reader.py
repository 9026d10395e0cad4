"""Reads Cursor's rows into events. No row has a call's result, so every outcome is unknown."""

import hashlib
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import msgspec

from hosts.base.events import Head, ReadOptions
from hosts.cursor.dialect import DIALECT
from hosts.reading.reader import REPLY_CHARS, Reader
from hosts.reading.tags import inside


class Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    input: msgspec.Raw = msgspec.Raw(b"{}")


class Message(msgspec.Struct, gc=False):
    content: str | list[Block]


class Row(msgspec.Struct, gc=False):
    role: str = ""
    message: Message | None = None
    type: str = ""
    status: str = ""
    error: object = None


_HIDDEN_REASONING = "[REDACTED]"
_OWN_QUERIES = (
    "Briefly inform the user about the task result",
    "Perform any necessary follow-up actions",
    "Execute the selected diff-tab",
)
"""Prefixes of the prompts that Cursor generates, for a button or a background task."""
_PLAN_BUTTON = re.compile(r"(?:.*\n\s*)?Implement the plan as specified")
"""The prompt that Cursor sends for its Build button. The plan's title may precede it."""
_TIME = re.compile(r"\w+, (.+ [AP]M) \(UTC(?:([+-])(\d{1,2})(?::(\d\d))?)?\)")


def _moment(stamp: str) -> str | None:
    """The time in a text such as `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`."""
    if found := _TIME.fullmatch(" ".join(stamp.split())):
        offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
        with suppress(ValueError):
            zone = timezone(-offset if found[2] == "-" else offset)
            local = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p")
            return local.replace(tzinfo=zone).isoformat()
    return None


class CursorReader(Reader[Row]):
    decoder = msgspec.json.Decoder(Row)
    tools = DIALECT.tools

    def __init__(self, head: Head, options: ReadOptions) -> None:
        super().__init__(head, options)
        self._occurrences: Counter[str] = Counter()

    def is_read(self, line: bytes) -> bool:
        return b'"role"' in line

    def take(self, row: Row) -> None:
        content = row.message.content if row.message else []
        blocks = [Block("text", content)] if isinstance(content, str) else content
        if row.role == "user" and self.head.kind != "subagent":
            self._prompt(blocks)
        elif row.role == "assistant":
            for block in blocks:
                self._step(block)
        elif row.type == "turn_ended" and (
            row.status == "aborted" or "User aborted" in str(row.error)
        ):
            self._interrupt()

    def _prompt(self, blocks: list[Block]) -> None:
        whole = "\n".join(block.text for block in blocks if block.text).strip()
        before, tag, _ = whole.partition("<user_query>")
        # A row that has other tags, and not this one, is context that Cursor added.
        text = inside("user_query", whole) if tag or whole.startswith("<") else whole
        self.prompted |= bool(tag)
        if not text or text.startswith(_OWN_QUERIES) or _PLAN_BUTTON.match(text):
            return
        self.at = at = _moment(inside("timestamp", before))
        key = None
        if at:
            # Messages have no id, so hash the time and text, which a duplicated chat keeps.
            name = hashlib.sha256(f"{at} {text}".encode()).hexdigest()
            self._occurrences[name] += 1
            key = f"{name}/{self._occurrences[name]}"
        has_image = "<image_files>" in before or any(block.type == "image" for block in blocks)
        self.add_message(text, key, at, "image attached" if has_image else "")

    def _step(self, block: Block) -> None:
        if block.type == "tool_use":
            self.add_call(block.name, block.input)
        elif text := block.text.rstrip().removesuffix(_HIDDEN_REASONING).strip():
            self.add("assistant_text", text, REPLY_CHARS)

    def _interrupt(self) -> None:
        if self.events and self.events[-1].kind in ("tool_call", "file_edit"):
            self.events[-1].stopped = True
        self.interrupt()

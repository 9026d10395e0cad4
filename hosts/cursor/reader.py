"""Reads Cursor's rows into events. No row has a call's result, so every outcome is unknown."""

import hashlib
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import msgspec

from hosts.events import RUN, Head
from hosts.patches import absolute, files_in
from hosts.reader import REPLY_CHARS, Reader, change, decode_or_none
from hosts.tags import inside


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


class _Input(msgspec.Struct):
    path: str = ""
    target_notebook: str = ""
    old_string: str = ""
    new_string: str = ""
    contents: str = ""
    patch: str = ""
    command: str = ""


_INPUT: msgspec.json.Decoder[_Input | str] = msgspec.json.Decoder(_Input | str)
_EDIT_TOOLS = ("StrReplace", "Write", "Delete", "EditNotebook")
_HIDDEN_REASONING = "[REDACTED]"
_OWN_QUERIES = (
    "Briefly inform the user about the task result",
    "Perform any necessary follow-up actions",
    "Execute the selected diff-tab",
)
"""How the prompts start that Cursor sends itself, for a button or a background task."""
_PLAN_BUTTON = re.compile(r"(?:.*\n\s*)?Implement the plan as specified")
"""The plan's title may come first."""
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

    def __init__(self, head: Head, message_chars: int, call_chars: int) -> None:
        super().__init__(head, message_chars, call_chars)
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
        at = _moment(inside("timestamp", before))
        key = None
        if at:
            # Messages have no id. A duplicated chat keeps their times and their words.
            name = hashlib.sha256(f"{at} {text}".encode()).hexdigest()
            self._occurrences[name] += 1
            key = f"{name}/{self._occurrences[name]}"
        has_image = "<image_files>" in before or any(block.type == "image" for block in blocks)
        self.add_message(text, key, at, "image attached" if has_image else "")

    def _step(self, block: Block) -> None:
        if block.type == "tool_use":
            self._call(block)
        elif text := block.text.rstrip().removesuffix(_HIDDEN_REASONING).strip():
            self.add("assistant_text", text, REPLY_CHARS)

    def _call(self, block: Block) -> None:
        decoded = decode_or_none(_INPUT, block.input) or _Input()
        given = _Input(patch=decoded) if isinstance(decoded, str) else decoded
        path = given.path or given.target_notebook
        if block.name == "ApplyPatch" and (files := list(files_in(given.patch, self.folder))):
            for file, lines in files:
                self.add_edit(file, lines)
        elif path and block.name in _EDIT_TOOLS:
            added = given.new_string or given.contents
            self.add_edit(absolute(path, self.folder), change(given.old_string, added))
        elif given.command and block.name == "Shell":
            self.add("tool_call", RUN + given.command, self.call_chars)
        else:
            subject = path or bytes(block.input).decode(errors="replace")
            self.add("tool_call", f"{block.name} {subject}", self.call_chars)

    def _interrupt(self) -> None:
        if self.events and self.events[-1].kind in ("tool_call", "file_edit"):
            self.events[-1].stopped = True
        self.add("interrupt", "The user interrupted the agent.")

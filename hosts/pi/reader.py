"""Reads pi's rows into events, in file order, including branches that the user abandoned."""

import re
from itertools import chain
from pathlib import Path

import msgspec

from hosts.base.errors import newer_format
from hosts.base.events import ARGUMENTS_NOTE, Head, ReadOptions
from hosts.pi.canned import typed_part
from hosts.pi.dialect import DIALECT
from hosts.pi.rows import Block, Message, Row, Tree, text_of
from hosts.reading.reader import REPLY_CHARS, Reader
from hosts.reading.tags import unwrap, without

_NEWEST_VERSION = 3
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">\n')
_ATTACHED_FILE = re.compile(r'^<(file) name="', re.MULTILINE)
_ABORTED = ("Command aborted", "Operation aborted")


class PiReader(Reader[Row]):
    decoder = msgspec.json.Decoder(Row)
    tools = DIALECT.tools
    resolves_paths = False

    def __init__(self, head: Head, options: ReadOptions, home: Path) -> None:
        super().__init__(head, options)
        self._configs = [home, *[Path(head.workspace, ".pi")] * head.workspace.startswith("/")]
        self._tree = Tree()
        self._went_back = False

    def is_read(self, line: bytes) -> bool:
        return b'"role"' in line

    def take(self, row: Row) -> None:
        if row.type == "session" and row.version > _NEWEST_VERSION:
            raise newer_format("pi", self.head.session_id, row.version)
        self._went_back |= self._tree.branches_at(row)
        message = row.message if row.type == "message" else None
        if row.type == "custom_message" or (message and message.role == "bashExecution"):
            # An extension's prompt or a `!` command has no human text, but counts as a prompt.
            self.prompted = True
            if (
                row.custom_type == "sca"
                and self.events[-1:]
                and self.events[-1].kind != "user_text"
            ):
                self.mark("finish", bytes(row.content).decode(errors="replace"))
        elif row.type == "compaction":
            self.mark("compaction")
        elif message is None:
            return
        elif message.role == "user":
            self._prompt(row, message.blocks())
        elif message.role == "assistant":
            self.at, self.reply_id = row.timestamp, row.id or ""
            self._reply(message)
        elif message.role == "toolResult":
            self._result(message)

    def _prompt(self, row: Row, blocks: list[Block]) -> None:
        notes = ["sent after going back to an earlier point"] if self._went_back else []
        self.prompted, self._went_back = True, False
        text = text_of(blocks).strip()
        if skill := _SKILL.match(text):
            notes.append(f"arguments of the skill {skill[1]}")
            text = text.partition("\n</skill>")[2].strip()
        if _ATTACHED_FILE.match(text):
            notes.append("file attached")
            text = without(_ATTACHED_FILE, text).strip()
        if any(block.type == "image" for block in blocks):
            notes.append("image attached")
        # A fork keeps each row's id and time. The time is added as an 8-digit id may not be unique.
        key = row.id and f"{row.id}/{row.timestamp}"
        own, template = typed_part(unwrap(text), self._configs)
        if template:
            notes.append(f"{ARGUMENTS_NOTE}/{template}")
        if own:
            self.add_message(own, key, row.timestamp, "; ".join(notes), text)

    def _reply(self, message: Message) -> None:
        # An earlier reply's call that has no result by now will never get one.
        self.open_calls.clear()
        for block in message.blocks():
            if block.type == "toolCall":
                self.add_call(block.name, block.arguments, block.id)
            elif block.type == "text" and block.text.strip() and not self.skimming:
                self.add("assistant_text", block.text, REPLY_CHARS)
        if message.stop_reason in ("aborted", "error"):
            # pi runs no call of a reply that was cut short.
            for event in chain.from_iterable(self.open_calls.values()):
                event.succeeded = False
        if message.stop_reason == "aborted":
            self.interrupt()
            self.open_calls.clear()

    def _result(self, message: Message) -> None:
        for nested in message.nested_calls.calls if message.nested_calls else ():
            for event in self.add_call(nested.name, nested.arguments):
                event.succeeded = {"ok": True, "error": False}.get(nested.status)
        failure = text_of(message.blocks()) if message.is_error else None
        if failure and failure.endswith(_ABORTED):
            # Add no interrupt event here: the next reply, marked `aborted`, adds it.
            self.stop(message.tool_call_id)
        else:
            self.settle(message.tool_call_id, failure)

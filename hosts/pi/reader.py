"""Reads pi's rows into events, in the order written. Branches that the user left are read too."""

import re
from pathlib import Path

import msgspec

from hosts.call_reader import CallReader
from hosts.errors import newer_format
from hosts.events import RUN, Event, Head
from hosts.pi.canned import typed_part
from hosts.pi.rows import Block, Message, Row, Tree, text_of
from hosts.reader import REPLY_CHARS, change, decode_or_none
from hosts.tags import without
from hosts.wrappers import unwrap

_NEWEST_VERSION = 3
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">\n')
_ATTACHED_FILE = re.compile(r'^<(file) name="', re.MULTILINE)
_ABORTED = ("Command aborted", "Operation aborted")
_EDIT_TOOLS = ("edit", "write")


class _Replacement(msgspec.Struct, rename="camel"):
    old_text: str = ""
    new_text: str = ""


class _Edit(_Replacement):
    edits: list[_Replacement] = []
    content: str = ""


class _Subject(msgspec.Struct):
    path: str = ""
    command: str = ""
    pattern: str = ""


_EDIT = msgspec.json.Decoder(_Edit)
_SUBJECT = msgspec.json.Decoder(_Subject)


class PiReader(CallReader[Row]):
    decoder = msgspec.json.Decoder(Row)

    def __init__(self, head: Head, message_chars: int, call_chars: int, home: Path) -> None:
        super().__init__(head, message_chars, call_chars)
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
            # An extension's prompt and a `!` command have no human words, but are known kinds.
            self.prompted = True
        elif message is None:
            return
        elif message.role == "user":
            self._prompt(row, message.blocks())
        elif message.role == "assistant":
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
        # A fork keeps each row's id and time. An id alone has only eight digits.
        key = row.id and f"{row.id}/{row.timestamp}"
        own, template = typed_part(unwrap(text), self._configs)
        if template:
            notes.append(f"arguments of the command /{template}")
        if own:
            self.add_message(own, key, row.timestamp, "; ".join(notes), text)

    def _reply(self, message: Message) -> None:
        # An earlier reply's call that has no result by now will never get one.
        self.open_calls.clear()
        for block in message.blocks():
            if block.type == "toolCall" and (block.name in _EDIT_TOOLS or not self.skimming):
                self.open_calls[block.id] = [self._call(block)]
            elif block.type == "text" and block.text.strip() and not self.skimming:
                self.add("assistant_text", block.text, REPLY_CHARS)
        if message.stop_reason in ("aborted", "error"):
            # pi runs no call of a reply that was cut short.
            for [event] in self.open_calls.values():
                event.succeeded = False
        if message.stop_reason == "aborted":
            self.interrupt()

    def _call(self, block: Block) -> Event:
        given = decode_or_none(_SUBJECT, block.arguments) or _Subject()
        if given.path and block.name in _EDIT_TOOLS:
            whole = decode_or_none(_EDIT, block.arguments) or _Edit()
            first = whole.edits[0] if whole.edits else whole
            return self.add_edit(
                given.path, change(first.old_text, first.new_text or whole.content)
            )
        if given.command and block.name in ("bash", "powershell"):
            return self.add("tool_call", RUN + given.command, self.call_chars)
        subject = given.pattern or given.path or bytes(block.arguments).decode(errors="replace")
        return self.add("tool_call", f"{block.name} {subject}", self.call_chars)

    def _result(self, message: Message) -> None:
        for nested in message.nested_calls.calls if message.nested_calls else ():
            if nested.name in _EDIT_TOOLS or not self.skimming:
                call = self._call(Block("toolCall", name=nested.name, arguments=nested.arguments))
                call.succeeded = {"ok": True, "error": False}.get(nested.status)
        failure = text_of(message.blocks()) if message.is_error else None
        if failure and failure.endswith(_ABORTED):
            # The next reply is the one that says that the turn was aborted.
            self.stop(message.tool_call_id)
        else:
            self.settle(message.tool_call_id, failure)

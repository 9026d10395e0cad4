"""Reads Codex's rows, in all three of its formats, into events."""

import msgspec

from hosts.codex import patches, words
from hosts.codex.calls import (
    Call,
    failure,
    may_patch_or_ask,
    may_report_trouble,
    read_call,
    stopped_by_user,
)
from hosts.codex.rows import Answers, Change, Content, Item, Payload, Row
from hosts.events import Event, Head, clip
from hosts.patches import absolute, changed_lines, files_in
from hosts.reader import REPLY_CHARS, Reader, Timestamp, decode_or_none


class _Typed(msgspec.Struct):
    type: object = None
    payload: "_Typed | None" = None


_TYPED = msgspec.json.Decoder(_Typed)
_CONTENT: msgspec.json.Decoder[Content] = msgspec.json.Decoder(Content)
_ANSWERS = msgspec.json.Decoder(Answers)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_WORDLESS_PROMPTS = ("entered_review_mode", "EnteredReviewMode", "thread_goal_updated")
_COMMONEST_UNREAD = frozenset({"token_count", "reasoning", "exec_command_end"})
_UUID_CHARS = 36
_IMPORTED_TURN = "external-import-turn"
_END_OF_IMPORT = "<EXTERNAL SESSION IMPORTED>"


class CodexReader(Reader[Row]):
    decoder = msgspec.json.Decoder(Row)

    def __init__(self, head: Head, message_chars: int, call_chars: int) -> None:
        super().__init__(head, message_chars, call_chars)
        self._turn: str | None = None
        self._said_in_turn = 0
        self._imported = False
        """The turn is a copy from another host's session, and is analysed in that session."""
        self._echo_line = -1
        self._last_reply: Event | None = None
        self._open_calls: dict[str | None, Call] = {}
        self._unsettled: list[Event] = []

    def is_read(self, line: bytes) -> bool:
        row = decode_or_none(_TYPED, line)
        known = ("message", "user_message", "patch_apply_end", *_CALLS, *_OUTPUTS)
        return row is None or (row.payload or row).type in known

    def take(self, row: Row) -> None:
        payload = row.payload or row
        kind = payload.type
        if kind in _COMMONEST_UNREAD:
            return
        if kind in _CALLS:
            self._call(payload)
        elif kind in _OUTPUTS:
            self._output(payload, row.timestamp)
        elif kind == "message":
            self._message(payload, first_format=row.payload is None)
        elif kind == "agent_message":
            self._reply(payload.message or "")
        elif kind == "user_message":
            if payload.message is None:
                raise msgspec.DecodeError("A user_message has no message.")
            self._enter_turn(payload.turn_id)
            self._prompt(
                payload.message, row.timestamp, bool(payload.images or payload.local_images)
            )
        elif kind == "item_completed" and payload.item:
            self._item(payload.item, payload.turn_id, row.timestamp)
        elif kind == "patch_apply_end":
            self._applied(payload.changes, payload.success, payload.call_id)
        elif kind == "task_started" or row.type == "turn_context":
            self._enter_turn(payload.turn_id)
            self.folder = payload.cwd or self.folder
        elif kind == "turn_aborted" and payload.reason in (None, "interrupted"):
            self._interrupt()
        elif kind == "thread_rolled_back":
            self.add("interrupt", "The user rewound the conversation.")
        elif kind in _WORDLESS_PROMPTS:
            self.prompted = True

    def _enter_turn(self, turn_id: str | None) -> None:
        if turn_id:
            self._imported = turn_id.startswith(_IMPORTED_TURN)
        # A short id is a counter, which other sessions share.
        if turn_id and len(turn_id) >= _UUID_CHARS and turn_id != self._turn:
            self._turn = turn_id
            self._said_in_turn = 0
            self._unsettled.clear()

    def _item(self, item: Item, turn_id: str | None, at: Timestamp) -> None:
        if item.type == "UserMessage":
            self._enter_turn(turn_id)
            parts = item.content if isinstance(item.content, list) else ()
            self._prompt(item.content, at, any("image" in part.type.lower() for part in parts))
        elif item.type == "AgentMessage":
            self._reply(words.text_of(item.content))
        elif item.type == "FileChange":
            self._applied(item.changes, item.status in (None, "completed"), item.id)
        elif item.type in _WORDLESS_PROMPTS:
            self.prompted = True

    def _message(self, payload: Payload, first_format: bool) -> None:
        if payload.role == "assistant":
            if self.skimming and not self._imported:
                return
            self._reply(words.text_of(decode_or_none(_CONTENT, payload.content)))
        elif payload.role == "user" and first_format:
            self._prompt(decode_or_none(_CONTENT, payload.content), None, image=False)
        elif payload.role == "user":
            # Later formats mix injected text into these rows, so the event that follows is read.
            self._echo_line = self.line
            if not self.prompted:
                text = words.text_of(decode_or_none(_CONTENT, payload.content))
                self.prompted = text.lstrip().startswith(words.SHELL_COMMAND)

    def _prompt(self, content: Content, at: Timestamp, image: bool) -> None:
        self.prompted |= image
        if self._echo_line == self.line - 1:
            self.line = self._echo_line
        if wrapped := words.typed(content):
            text, question = words.unwrapped(wrapped)
            note = question and f"answers the question: {question}"
            self._say(text, at, "image attached" if image else note, wrapped)

    def _say(self, text: str, at: Timestamp, note: str, wrapped: str = "") -> None:
        """A prompt with no human words still takes a place in its turn, so that keys never move."""
        self.prompted = True
        if text and not self._imported and self.head.kind != "subagent":
            key = self._turn and f"{self._turn}/{self._said_in_turn}"
            self.add_message(text, key, at, note, wrapped)
        self._said_in_turn += 1

    def _reply(self, text: str) -> None:
        """Each reply is written twice in a row. The longer copy has the plan, if there is one."""
        if text == _END_OF_IMPORT:
            self._imported = False
        if self.skimming:
            return
        last, text = self._last_reply, text.partition("<oai-mem-citation>")[0]
        if last and last is self.events[-1] and text.startswith(last.text[:60]):
            last.text = max(last.text, clip(text, REPLY_CHARS), key=len)
        elif text:
            self._last_reply = self.add("assistant_text", text, REPLY_CHARS)

    def _call(self, payload: Payload) -> None:
        if self.skimming and not may_patch_or_ask(payload):
            return
        call = read_call(payload)
        if call.patch:
            files = files_in(call.patch, absolute(call.workdir, self.folder), self.skimming)
            call.events = [self.add_edit(path, text) for path, text in files]
            self._unsettled += call.events
        if call.summary:
            call.events.append(self.add("tool_call", call.summary, self.call_chars))
        if call.workdir != ".":
            for event in call.events:
                event.folder = absolute(call.workdir, self.folder)
        call.summary = None
        call.patch = ""
        self._open_calls[payload.call_id] = call

    def _applied(
        self, changes: dict[str, Change] | None, ok: bool | None, call_id: str | None
    ) -> None:
        """An event's id matches no call in code mode, so the newest edit of that path is meant."""
        call = self._open_calls.get(call_id)
        for name, change in (changes or {}).items():
            path = absolute(name, self.folder)
            same = (edit for edit in self._candidates(call) if edit.path == path)
            edit = next((edit for edit in same if edit.succeeded is None), None)
            if edit is None:
                edit = self.add_edit(path, changed_lines(change.unified_diff) or change.content)
            edit.succeeded = ok
        if call and ok and changes:
            # A `cd` before the patch moved it: the event's paths are the true ones.
            for edit in call.unsettled():
                edit.path = None
        self._unsettled = [edit for edit in self._unsettled if edit.succeeded is None]

    def _candidates(self, call: Call | None) -> list[Event]:
        if call:
            return call.events
        running = [event for each in self._open_calls.values() for event in each.events]
        # A script may go on after its call has returned "Script running".
        return running[-200:] + self._unsettled[:-200:-1]

    def _output(self, payload: Payload, at: Timestamp) -> None:
        if self.skimming and payload.call_id not in self._open_calls:
            return
        call = self._open_calls.pop(payload.call_id, None) or Call(None)
        raw = bytes(payload.output)
        if not (call.questions or call.unsettled() or may_report_trouble(raw)):
            return
        output = words.text_of(decode_or_none(_CONTENT, raw))
        stopped = stopped_by_user(output)
        problem = None if stopped else failure(output)
        for event in call.events:
            event.stopped = stopped
        for edit in call.unsettled():
            edit.succeeded = patches.outcome(output, edit.path or "", call.alone)
        if stopped:
            self.add("approval", "The user refused or stopped the call.")
        elif problem:
            self.add("tool_result", problem)
        if call.questions and (result := decode_or_none(_ANSWERS, output)):
            for question, answer in words.typed_answers(call.questions, result):
                self._say(answer, at, f"answers the question: {question}")

    def _interrupt(self) -> None:
        for call in self._open_calls.values():
            for event in call.events:
                event.stopped = True
        self.add("interrupt", "The user interrupted the agent.")

    def finish(self) -> list[Event]:
        return [event for event in self.events if event.path or event.kind != "file_edit"]

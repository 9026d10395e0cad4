"""Reads Codex's rows, in all three of its formats, into events."""

import re
from contextlib import suppress

import msgspec

from hosts.base.calls import Edit, ToolCall, full_path, native
from hosts.base.events import ANSWER_NOTE, Event, Head, ReadOptions, clip
from hosts.codex import words
from hosts.codex.calls import TOOLS, arguments_of, calls_in, command_reported, may_patch_or_ask
from hosts.codex.outputs import failure, may_report_trouble, patch_outcome, stopped_by_user
from hosts.codex.rows import Answers, Asked, Change, Content, Item, Payload, Question, Row
from hosts.reading.reader import REPLY_CHARS, Reader, Timestamp
from hosts.reading.rows import decode_or_none
from hosts.reading.tool_calls import diff_edit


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
_POLLING = frozenset({"wait", "wait_agent", "write_stdin", "update_plan"})
_TOOL_CALL = re.compile(r"tools\.\w+\(")
_UUID_CHARS = 36
_IMPORTED_TURN = "external-import-turn"
_END_OF_IMPORT = "<EXTERNAL SESSION IMPORTED>"


class CodexReader(Reader[Row]):
    decoder = msgspec.json.Decoder(Row)
    tools = TOOLS

    def __init__(self, head: Head, options: ReadOptions) -> None:
        super().__init__(head, options)
        self._turn: str | None = None
        self._said_in_turn = 0
        self._imported = False
        """True in a turn imported from another host's session, which sca analyses instead."""
        self._echo_line = -1
        self._last_reply: Event | None = None
        self._questions: dict[str, list[Question]] = {}
        self._with_several_tools: set[str] = set()
        self._latest_call = ""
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
        self.at = row.timestamp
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
            self.interrupt()
        elif row.type == "compacted":
            self.mark("compaction")
        elif kind == "thread_rolled_back":
            self.add("interrupt", "The user rewound the conversation.")
        elif kind in _WORDLESS_PROMPTS:
            self.prompted = True
        elif payload.git:
            self.branch = payload.git.branch

    def _enter_turn(self, turn_id: str | None) -> None:
        if turn_id:
            self._imported = turn_id.startswith(_IMPORTED_TURN)
        # Ignore a short id: it is a counter, so it is not unique across sessions.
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
        elif item.type == "CommandExecution" and self.keeps_calls and item.source != "user_shell":
            self._ran(command_reported(item, self.folder), item.status)
        elif item.type == "HookPrompt":
            self.mark("finish", words.text_of(item.fragments))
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
            # In newer formats this row also has injected text. Read the message from the
            # user-message event that follows it instead.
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
            note = question and f"{ANSWER_NOTE}{question}"
            self._say(text, at, "image attached" if image else note, wrapped)

    def _say(self, text: str, at: Timestamp, note: str, wrapped: str = "") -> None:
        """Add a user message, keyed by its index in the turn.

        One with no human text is not added but still takes an index, so that later keys are stable.
        """
        self.prompted = True
        if text and not self._imported and self.head.kind != "subagent":
            key = self._turn and f"{self._turn}/{self._said_in_turn}"
            self.add_message(text, key, at, note, wrapped)
        elif not text:
            self.mark("prompt")
        self._said_in_turn += 1

    def _reply(self, text: str) -> None:
        """Add a reply. Codex writes each twice: keep the longer copy, which includes any plan."""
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
        self._latest_call = call_id = payload.call_id or ""
        self.reply_id = self.reply_id or call_id
        is_wanted = not self.skimming or may_patch_or_ask(payload)
        if payload.name in _POLLING or not is_wanted:
            return
        calls = calls_in(payload, self.folder)
        events = [e for call in calls for e in self.add_events_of(call, payload.name, call_id)]
        self.open_calls[call_id] = events
        self._unsettled += (event for event in events if event.path)
        if len(_TOOL_CALL.findall(payload.input)) > 1:
            self._with_several_tools.add(call_id)
        if b"questions" in bytes(payload.arguments):
            with suppress(msgspec.ValidationError):
                self._questions[call_id] = msgspec.convert(arguments_of(payload), Asked).questions

    def _ran(self, call: ToolCall, status: str | None) -> None:
        """Record a command's outcome, adding an event if no recent call has that command."""
        recent = (event for event in self.events[:-200:-1] if event.past)
        same = next((e for e in recent if e.past and e.past.call.command == call.command), None)
        if call.command:
            event = same or self.add_events_of(call, call_id=self._latest_call)[0]
            event.succeeded = status not in ("failed", "declined")

    def _applied(
        self, changes: dict[str, Change] | None, ok: bool | None, call_id: str | None
    ) -> None:
        """Record a patch's outcome. A script's patch has no matching call id, so match by path."""
        own = self.open_calls.get(call_id or "")
        running = [event for events in self.open_calls.values() for event in events]
        # A script may go on after its call has returned "Script running".
        candidates = own or running[-200:] + self._unsettled[:-200:-1]
        for name, change in (changes or {}).items():
            for path in filter(None, (name, change.move_path)):
                path = full_path(path.strip(), full_path(self.folder))
                same = (e for e in candidates if e.path == native(path) and e.succeeded is None)
                event = next(same, None) or self._add_change(path, change)
                event.succeeded = ok
        for event in own if own and ok and changes else ():
            # Codex reported other paths (a `cd` came before the patch), so discard this edit.
            if event.path and event.succeeded is None:
                event.path = None
        self._unsettled = [edit for edit in self._unsettled if edit.succeeded is None]

    def _add_change(self, path: str, change: Change) -> Event:
        diff = change.unified_diff
        edit = diff_edit(path, diff) if diff else Edit(path, change.content)
        call = ToolCall(full_path(self.folder), edits=(edit,))
        return self.add_events_of(call, call_id=self._latest_call)[0]

    def _output(self, payload: Payload, at: Timestamp) -> None:
        self.reply_id, call_id = "", payload.call_id or ""
        if self.skimming and call_id not in self.open_calls:
            return
        events, questions = self.open_calls.pop(call_id, []), self._questions.pop(call_id, None)
        unsettled = [event for event in events if event.path and event.succeeded is None]
        raw = bytes(payload.output)
        if not (questions or unsettled or may_report_trouble(raw)):
            return
        output = words.text_of(decode_or_none(_CONTENT, raw))
        stopped = stopped_by_user(output)
        problem = None if stopped else failure(output)
        is_alone = call_id not in self._with_several_tools
        for event in events:
            event.stopped = stopped
            if not event.path and is_alone and (stopped or problem):
                event.succeeded = False
        for edit in unsettled:
            edit.succeeded = patch_outcome(output, edit.path or "", is_alone)
        if stopped:
            self.add("approval", "The user refused or stopped the call.")
        elif problem:
            self.add_failure(problem)
        if questions and (result := decode_or_none(_ANSWERS, output)):
            for question, answer in words.typed_answers(questions, result):
                self._say(answer, at, f"{ANSWER_NOTE}{question}")

    def finish(self) -> list[Event]:
        return [event for event in self.events if event.path or event.kind != "file_edit"]

"""Reads Claude Code's rows into events."""

from collections.abc import Iterable

import msgspec

from hosts.base.events import ANSWER_NOTE, ARGUMENTS_NOTE, USER_RAN, Event, Head, ReadOptions, clip
from hosts.claude import words
from hosts.claude.queue import Queue
from hosts.claude.rows import Answers, Attachment, Block, Content, EditResult, Origin, Row
from hosts.hooks.protocol import TOOLS
from hosts.reading.reader import REPLY_CHARS, Reader
from hosts.reading.rows import decode_or_none


class _Typed(msgspec.Struct):
    type: object = None


_TYPED = msgspec.json.Decoder(_Typed)
_CONTENT: msgspec.json.Decoder[Content] = msgspec.json.Decoder(Content)
_EDIT_RESULT = msgspec.json.Decoder(EditResult)
_ANSWERS = msgspec.json.Decoder(Answers)
_EARLY_LINES = 20
"""The most lines by which a result's row may precede its call's row."""
_NO_REPLY = ("", "No response requested.")
"""Texts that are no reply. Claude Code writes the second itself, to close an empty turn."""


def _from_human(origin: Origin | None) -> bool:
    return origin is None or origin.kind in ("human", "channel")


def _over_a_channel(origin: Origin | None) -> bool:
    """Whether a person wrote this in a chat channel. Such a row has `isMeta`, but is human."""
    return origin is not None and origin.kind == "channel"


def _denied_automatically(row: Row) -> bool:
    """Whether a hook or a permission rule refused the call, and not the user."""
    source = row.permission_decision and row.permission_decision.source
    return source in ("hook", "config") or row.tool_denial_kind not in (None, "user-rejected")


class ClaudeReader(Reader[Row]):
    decoder = msgspec.json.Decoder(Row)
    tools = TOOLS
    resolves_paths = False

    def __init__(self, head: Head, options: ReadOptions) -> None:
        super().__init__(head, options)
        self._subagent = head.kind == "subagent"
        self._tools_called: dict[str, str] = {}
        self._early_results: dict[str, tuple[int, Row, Block]] = {}
        self._agent_commands: set[str | None] = set()
        self._queue = Queue()
        self._replied_at = 0
        self._option_labels: set[str] = set()

    def is_read(self, line: bytes) -> bool:
        row = decode_or_none(_TYPED, line)
        return row is None or row.type in ("user", "assistant", "queue-operation")

    def take(self, row: Row) -> None:
        if row.is_sidechain and not self._subagent:
            return
        if row.cwd and row.cwd != self.folder:
            self.folder = row.cwd
        kind = row.type
        self.at = row.timestamp
        if kind == "assistant":
            if row.message and not row.is_api_error_message:
                self.branch, self.reply_id = row.git_branch, row.message.id or ""
                self._reply(row.message.content)
        elif kind == "user":
            if row.message:
                self._user(row, row.message.content)
        elif kind == "attachment":
            if row.attachment:
                self._attachment(row, row.attachment)
        elif kind == "queue-operation":
            self._queue_operation(row)
        elif kind == "system" and isinstance(row.content, str):
            # Commands that never reach the model are system rows in newer versions.
            self.prompted |= words.slash_command(row.content) is not None

    def _attachment(self, row: Row, attached: Attachment) -> None:
        if attached.type == "queued_command" and attached.command_mode == "prompt":
            human = _from_human(attached.origin) and not attached.is_meta
            self._prompt(row, attached.prompt, human or _over_a_channel(attached.origin))
        elif attached.type == "hook_additional_context" and attached.hook_event == "Stop":
            self.mark("finish", bytes(attached.content).decode(errors="replace"))

    def finish(self) -> list[Event]:
        self._take_early_results()
        return self._queue.settle(self.events)

    def _reply(self, content: Content) -> None:
        self._replied_at = self.line
        first = next(iter(self._early_results.values()), None)
        if first and self.line - first[0] > _EARLY_LINES:
            self._take_early_results()
        for block in content if isinstance(content, list) else [Block("text", content or "")]:
            if block.type == "tool_use":
                self._tools_called[block.id] = block.name
                self.add_call(block.name, block.input, block.id)
                if block.name == "AskUserQuestion":
                    asked = (decode_or_none(_ANSWERS, block.input) or Answers()).questions
                    self._option_labels = {o.label for each in asked for o in each.options}
                if block.id in self._early_results:
                    self._result(*self._early_results.pop(block.id)[1:])
            elif block.type == "text" and not self.skimming and block.text not in _NO_REPLY:
                self.add("assistant_text", block.text, REPLY_CHARS)

    def _user(self, row: Row, content: Content) -> None:
        if isinstance(content, list):
            results = 0
            for block in content:
                if block.type == "tool_result":
                    if block.tool_use_id in self.open_calls:
                        self._result(row, block)
                    else:
                        self._early_results[block.tool_use_id] = self.line, row, block
                    results += 1
            if results == len(content):
                return
            if results:
                content = [block for block in content if block.text.strip() != words.TOOL_LOADED]
        if row.plan_content or row.is_compact_summary:
            self.prompted = True
            self.mark("compaction" if row.is_compact_summary else "prompt")
        elif row.is_meta and self.keeps_calls and words.is_stop_feedback(content):
            self.mark("finish", words.text_of(content))
        elif not row.is_meta or _over_a_channel(row.origin):
            # A program may send prompts into a session that a person also types in.
            is_sent = row.turn_origin == "sdk" and not row.origin and self.head.kind != "headless"
            self._prompt(row, content, _from_human(row.origin) and not is_sent)

    def _take_early_results(self) -> None:
        """Process the buffered results whose call never appeared in the transcript."""
        line = self.line
        for self.line, row, block in self._early_results.values():  # noqa: B020
            self._result(row, block)
        self.line = line
        self._early_results.clear()

    def _prompt(self, row: Row, content: Content, human: bool) -> None:
        self._take_early_results()
        if self.keeps_calls and not (row.attachment or (human and words.typed(content))):
            self.mark("prompt")
        if not human or self._subagent:
            return
        text = words.typed(content)
        if text.startswith(words.INTERRUPT):
            self.interrupt()
            text = text.partition("]")[2].strip()
        elif whole := words.text_of(content).lstrip():
            # A `!` command or an app's prompt has no human text, but still counts as a prompt.
            self.prompted |= not whole.startswith(words.NOTIFICATIONS)
        notes = []
        if isinstance(content, list) and any(block.type == "image" for block in content):
            self.prompted = True
            notes.append("image attached")
        if command := words.slash_command(text):
            if row.parent_uuid in self._agent_commands:
                return
            self.prompted = True
            name, text = command
            notes.append(f"{ARGUMENTS_NOTE}{name}")
            if not text:
                self.add("tool_call", f"{USER_RAN}{name}")
        if own := words.unwrapped(text):
            message = self.add_message(own, row.uuid, row.timestamp, "; ".join(notes), text)
            self._queue.written(message.text, 0 if row.attachment else self._replied_at)

    def _result(self, row: Row, block: Block) -> None:
        tool = self._tools_called.pop(block.tool_use_id, "")
        events = self.open_calls.pop(block.tool_use_id, ())
        for event in events:
            event.succeeded = not block.is_error
            if event.past and event.path:
                # The result has the file as it was, which the hook would read from the disk.
                before = decode_or_none(_EDIT_RESULT, row.tool_use_result) or EditResult()
                texts = {edit.path: before.original_file for edit in event.past.call.edits}
                event.past.call = event.past.call.within(texts.get)
        if block.is_error:
            self._failure(row, words.text_of(decode_or_none(_CONTENT, block.content)), events)
        elif tool in ("Skill", "SlashCommand"):
            self._agent_commands.add(row.uuid or "")
        elif tool in ("AskUserQuestion", "") and not self._subagent:
            self._answers(row)

    def _failure(self, row: Row, text: str, events: Iterable[Event]) -> None:
        automatic = _denied_automatically(row)
        refused = text.startswith(words.REFUSAL) and not automatic
        for event in () if automatic else events:
            event.stopped = refused or words.INTERRUPT in text[:100]
        if refused:
            reason = words.refusal_reason(text, self._option_labels)
            self.refused(reason or (row.user_feedback or "").strip(), row.uuid, row.timestamp)
        else:
            self.add_failure(text)

    def _answers(self, row: Row) -> None:
        result = decode_or_none(_ANSWERS, row.tool_use_result) or Answers()
        # An answer may appear again as its own note. Keep one, keyed by the first one's index.
        places: dict[tuple[str, str], int] = {}
        for place, answered in enumerate(words.typed_answers(result)):
            places.setdefault(answered, place)
        for (question, answer), place in places.items():
            key = row.uuid and f"{row.uuid}/{place}"
            self.add_message(answer, key, row.timestamp, f"{ANSWER_NOTE}{question}")

    def _queue_operation(self, row: Row) -> None:
        wrapped = words.typed(row.content)
        text = words.unwrapped(wrapped)
        # Slash commands and reports of background tasks pass through the same queue.
        if text.startswith('{"task_id"') or (text[:1] == "/" and "/" not in text.split()[0][1:]):
            text = ""
        if row.operation == "enqueue":
            typed = text and not self._subagent
            self._queue.enqueue(self._provisional(row, text, wrapped) if typed else None)
        elif row.operation == "dequeue":
            self._queue.dequeue(self.line)
        elif row.operation == "remove":
            self._queue.remove(
                None if row.content is None else clip(text, self.options.message_chars)
            )
        elif row.operation == "popAll":
            self._queue.take_back(clip(text, self.options.message_chars))

    def _provisional(self, row: Row, text: str, wrapped: str) -> Event:
        """Add a queued message, without counting the session as prompted: it may never be sent."""
        before = self.prompted, self.skimming
        message = self.add_message(text, None, row.timestamp, wrapped=wrapped)
        self.prompted, self.skimming = before
        return message

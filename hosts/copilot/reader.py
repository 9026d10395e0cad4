"""Reads Copilot CLI's events."""

import re
from collections.abc import Callable
from mimetypes import guess_type

from hosts.base.errors import newer_format
from hosts.base.events import ANSWER_NOTE, Head, ReadOptions
from hosts.copilot import calls
from hosts.copilot.dialect import DIALECT
from hosts.copilot.rows import ROW, Data, Row
from hosts.reading.reader import REPLY_CHARS, Reader
from hosts.reading.rows import decode_or_none
from hosts.reading.tags import unwrap

_NEWEST_VERSION = 1
_LABEL = re.compile(r"[A-Z][A-Za-z ]{2,30}: ")
_NO_WORK = ("report_intent", "update_todo")


def _has_image(message: Data) -> bool:
    types = (each.mime_type or guess_type(each.path or "")[0] for each in message.attachments or ())
    return any(kind and kind.startswith("image/") for kind in types)


def _is_label(text: str, sent: str | None) -> bool:
    """Whether the text is a built-in command's label, such as `Review: …`, and not typed."""
    label = _LABEL.match(text)
    return bool(label and sent and label[0] not in sent)


class CopilotReader(Reader[Row]):
    decoder = ROW
    tools = DIALECT.tools
    resolves_paths = False

    def __init__(self, head: Head, options: ReadOptions) -> None:
        super().__init__(head, options)
        self._started: dict[str, Data] = {}
        self._forms: dict[str, dict[str, object] | None] = {}
        self._hook_reason = ""
        self._readers: dict[str, Callable[[Row, Data], None]] = {
            "session.start": self._place,
            "session.resume": self._place,
            "session.context_changed": self._place,
            "user.message": self._prompt,
            "assistant.message": self._reply,
            "tool.user_requested": self._own_command,
            "tool.execution_start": self._start,
            "human_response.recorded": self._form,
            "tool.execution_complete": self._complete,
            "hook.end": self._hook_ended,
            "abort": self._abort,
        }

    def is_read(self, line: bytes) -> bool:
        row = decode_or_none(ROW, line)
        return row is None or row.type in self._readers

    def take(self, row: Row) -> None:
        if read := self._readers.get(row.type):
            read(row, row.data())

    def _is_subagents(self, row: Row, data: Data) -> bool:
        return bool(row.agent_id or data.parent_tool_call_id)

    def _place(self, row: Row, data: Data) -> None:
        if data.version > _NEWEST_VERSION:
            raise newer_format("Copilot CLI", self.head.session_id, data.version)
        if not row.agent_id:
            self.folder = (data.context.cwd if data.context else data.cwd) or self.folder

    def _prompt(self, row: Row, data: Data) -> None:
        if self._is_subagents(row, data) or data.content is None:
            return
        self.prompted = True
        # Prompts from a skill, a schedule, another agent or Copilot itself have another `source`.
        if data.source in (None, "", "user") and not data.is_autopilot_continuation:
            text = data.content.strip()
            if self._hook_reason and self._hook_reason in text:
                self._hook_reason = ""
                self.mark("finish", text)
            elif (own := unwrap(text)) and not _is_label(text, data.transformed_content):
                note = "image attached" if _has_image(data) else ""
                self.add_message(own, row.id, row.timestamp, note, text)

    def _hook_ended(self, row: Row, data: Data) -> None:
        """Save a hook's reason for continuing the turn.

        Copilot writes it as the next user message, which `_prompt` must not count as typed.
        """
        if isinstance(data.output, dict) and data.output.get("decision") == "block":
            self._hook_reason = str(data.output.get("reason") or "").strip()

    def _own_command(self, row: Row, data: Data) -> None:
        """Note a `!` command, which counts as a prompt but holds no message."""
        self.prompted = True

    def _reply(self, row: Row, data: Data) -> None:
        self.reply_id = row.id or ""
        if data.content and not (self.skimming or self._is_subagents(row, data)):
            self.add("assistant_text", data.content, REPLY_CHARS)

    def _start(self, row: Row, data: Data) -> None:
        self._started[data.tool_call_id] = data
        self.at = row.timestamp
        if data.tool_name == "task_complete":
            # On autopilot, this holds the reply that the user sees.
            self.add("assistant_text", calls.arguments_of(data).summary, REPLY_CHARS)
        elif data.tool_name not in _NO_WORK and (
            self.keeps_calls or not self._is_subagents(row, data)
        ):
            self.add_call(data.tool_name, data.arguments, data.tool_call_id)

    def _form(self, row: Row, data: Data) -> None:
        self._forms[data.tool_call_id] = data.response.content if data.response else None

    def _complete(self, row: Row, result: Data) -> None:
        call_id = result.tool_call_id
        call = self._started.pop(call_id, None) or Data()
        is_subagents = self._is_subagents(row, result)
        if (reason := calls.refusal(call.tool_name, result)) is not None:
            # Subagents' calls are usually skipped, but add one that the user has refused.
            if call_id not in self.open_calls:
                self.add_call(call.tool_name, call.arguments, call_id)
            self.stop(call_id)
            self.refused(reason, row.id, row.timestamp)
            return
        if not result.is_user_requested and (call_id in self.open_calls or not is_subagents):
            failed = calls.has_failed(call.tool_name, result)
            self.settle(call_id, calls.output_of(result) if failed else None)
        if call.tool_name == "ask_user":
            asked = calls.arguments_of(call)
            note = f"{ANSWER_NOTE}{asked.question or asked.message}"
            answers = calls.typed_answers(asked, result, self._forms.pop(call_id, None))
            for place, answer in enumerate(answers):
                self.add_message(answer, row.id and f"{row.id}/{place}", row.timestamp, note)

    def _abort(self, row: Row, data: Data) -> None:
        if not row.agent_id and data.reason != "autopilot_credit_limit":
            self.interrupt()
            self.open_calls.clear()

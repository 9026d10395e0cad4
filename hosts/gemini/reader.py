"""Reads Gemini CLI's rows into events.

The file is a log of changes. A message is written again as its calls advance. Rows that remove
messages are not applied: they take away refused calls, interrupted prompts and compacted history.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from hosts.events import RUN, Event, Head
from hosts.gemini import words
from hosts.gemini.rows import Arguments, Call, Content, Message, Response, Row, parts_of, text_of
from hosts.patches import absolute
from hosts.reader import REPLY_CHARS, Reader, change, decode_or_none

_ARGUMENTS = msgspec.json.Decoder(Arguments)
_CONTENT: msgspec.json.Decoder[Content] = msgspec.json.Decoder(Content)
_EDIT_TOOLS = ("replace", "write_file")
_SHELL = "run_shell_command"
_EXIT_CODE = re.compile(r"^Exit Code: (\S+)$", re.MULTILINE)
_PLACEHOLDERS = ("[The previous response was interrupted", "Got it. Thanks for the ")
"""Replies that the CLI writes itself."""


def _output(call: Call) -> tuple[str, bool]:
    """A call's result as text, and whether the CLI reported it as an error."""
    parts = parts_of(decode_or_none(_CONTENT, call.result))
    responses = (part.function_response.response for part in parts if part.function_response)
    response = next(filter(None, responses), Response(text_of(list(parts))))
    return str(response.error or response.output or ""), bool(response.error)


class GeminiReader(Reader[Row]):
    decoder = msgspec.json.Decoder(Row)

    def __init__(self, head: Head, message_chars: int, call_chars: int) -> None:
        super().__init__(head, message_chars, call_chars)
        self.model: str | None = None
        """The model that wrote the latest reply."""
        self.prompts = 0
        self._run: list[tuple[int, Message]] = []
        """The message rows since the last row of another kind, which shows if they are copies."""
        self._seen: set[str] = set()
        self._text_hashes: set[int] = set()
        self._calls: dict[str, Event] = {}
        self._settled: set[str] = set()
        self._stopped = False
        self._last_prompt = Message()

    def is_read(self, line: bytes) -> bool:
        return b'"$patch"' not in line[:20]

    def take(self, row: Row) -> None:
        if row.id:
            self._run.append((self.line, row))
            return
        # /compress writes a summary and the recent messages under new ids, then removes the old.
        self._end_run(are_copies=bool(row.patch and row.patch.remove_ids))
        # Some versions write the whole history instead, in which a copy has only its text to show.
        for message in row.set.messages if row.set else ():
            texts = (part.text.strip() for part in parts_of(message.content) if part.text)
            if message.id in self._seen or self._text_hashes.isdisjoint(map(hash, texts)):
                self._message(message)

    def finish(self) -> list[Event]:
        self._end_run(are_copies=False)
        return self.events

    def _end_run(self, are_copies: bool) -> None:
        last_line = self.line
        for line, message in self._run:
            self.line = line
            if not are_copies or message.tool_calls:
                self._message(message)
            self._seen.add(message.id)
        self.line, self._run = last_line, []

    def _message(self, message: Message) -> None:
        if message.id not in self._seen:
            self._seen.add(message.id)
            parts = parts_of(message.content)
            self._text_hashes.update(hash(part.text.strip()) for part in parts if part.text)
            if message.type == "user":
                self._prompt(message)
            elif message.type == "gemini":
                self._reply(message)
            elif message.type == "info" and text_of(message.content).startswith(words.INTERRUPTS):
                self._interrupt()
        for index, call in enumerate(message.tool_calls or ()):
            self._advance(call, f"{message.id}/{call.id or index}", message.timestamp)

    def _prompt(self, message: Message) -> None:
        if self.head.kind == "subagent":
            return
        self.prompted |= text_of(message.content).startswith(words.SHELL_ESCAPE)
        text = words.typed(message)
        if not text or self._is_from_a_hook(message):
            return
        self._last_prompt = message
        self.prompted, self._stopped = True, False
        self.prompts += 1
        notes = []
        if any(part.is_attachment for part in parts_of(message.content)):
            notes.append("image attached")
        if command := words.slash_command(message, text):
            name, text = command
            notes.append(f"arguments of the command {name}")
            if not text:
                self.add("tool_call", f"the user ran the command {name}")
                return
        self.add_message(text, message.id, message.timestamp, "; ".join(notes))

    def _is_from_a_hook(self, message: Message) -> bool:
        """A hook that continues a turn sends its own text, under the last prompt's as displayed."""
        last, shown = self._last_prompt, text_of(message.display_content)
        sent = text_of(message.content)
        is_same_prompt = shown and shown == text_of(last.display_content or last.content)
        return bool(is_same_prompt) and shown not in sent and sent != text_of(last.content)

    def _is_copied(self, reply: Message) -> bool:
        """`/chat resume` writes a saved chat anew. Its replies name no model, and take no time."""
        with suppress(ValueError, TypeError):
            times = (datetime.fromisoformat(m.timestamp or "") for m in (reply, self._last_prompt))
            is_instant = abs(next(times) - next(times)) < timedelta(seconds=1)
            is_own = reply.model or text_of(reply.content).startswith(_PLACEHOLDERS)
            return is_instant and not (is_own or reply.tool_calls)
        return False

    def _reply(self, message: Message) -> None:
        if self._is_copied(message):
            if self.events and self.events[-1].key == self._last_prompt.id:
                self.events.pop()
            return
        self.model = message.model or self.model
        text = "" if self.skimming else text_of(message.content).strip()
        if text and (message.model or not text.startswith(_PLACEHOLDERS)):
            self.add("assistant_text", text, REPLY_CHARS)

    def _interrupt(self) -> None:
        """The CLI writes the same notice after a refusal, which has its own event."""
        if self._stopped:
            return
        self._stopped = True
        for call in self._calls.values():
            call.stopped = True
        self.add("interrupt", "The user interrupted the agent.")

    def _advance(self, call: Call, key: str, at: str | None) -> None:
        """Take in the latest state of a call."""
        if key in self._settled:
            return
        given = decode_or_none(_ARGUMENTS, call.args) or Arguments()
        if key not in self._calls:
            self._calls[key] = self._call(call, given)
        if call.status in ("success", "error", "cancelled"):
            self._settled.add(key)
            self._settle(call, given, self._calls.pop(key), key, at)

    def _call(self, call: Call, given: Arguments) -> Event:
        if given.file_path and call.name in _EDIT_TOOLS:
            path = absolute(given.file_path, self.folder)
            added = given.new_string or given.content
            return self.add_edit(path, "" if self.skimming else change(given.old_string, added))
        if given.command and call.name == _SHELL:
            return self.add("tool_call", RUN + given.command, self.call_chars)
        subject = given.file_path or bytes(call.args).decode(errors="replace")
        return self.add("tool_call", f"{call.name} {' '.join(subject.split())}", self.call_chars)

    def _settle(self, call: Call, given: Arguments, event: Event, key: str, at: str | None) -> None:
        output, is_error = _output(call)
        if call.status == "cancelled":
            event.succeeded, event.stopped = False, True
            if any(refusal in output for refusal in words.REFUSALS):
                self._stopped = True
                self.add("approval", "The user refused the call.")
            return
        answers: list[tuple[str, str]] = []
        if call.name == "exit_plan_mode" and words.PLAN_REJECTED in output[:100]:
            event.succeeded, event.stopped = False, True
            self.add("approval", "The user refused the call.")
            answers = [("typed while refusing the call", words.plan_feedback(output))]
        else:
            # A command that exits with another status than 0 is still a `success`.
            codes = _EXIT_CODE.findall(output)[-1:] if call.name == _SHELL else []
            failed = is_error or call.status == "error" or codes not in ([], ["0"], ["(none)"])
            event.succeeded = not failed
            if failed:
                self.add("tool_result", output)
            elif call.name == "ask_user":
                typed = words.typed_answers(given.questions, output)
                answers = [(f"answers the question: {asked}", text) for asked, text in typed]
        for place, (note, text) in enumerate(answers):
            if text and self.head.kind != "subagent":
                self.add_message(text, f"{key}/{place}", at, note)

"""Reads Gemini CLI's rows into events.

The file is a change log: a message is written again as its calls progress. Rows that remove
messages are ignored: they would erase refused calls, interrupted prompts and compacted history.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec

from hosts.base.events import ANSWER_NOTE, ARGUMENTS_NOTE, USER_RAN, Event, Head, ReadOptions
from hosts.gemini import words
from hosts.gemini.dialect import DIALECT
from hosts.gemini.rows import Asked, Call, Content, Message, Response, Row, parts_of, text_of
from hosts.reading.reader import REPLY_CHARS, Reader
from hosts.reading.rows import decode_or_none

_ASKED = msgspec.json.Decoder(Asked)
_CONTENT: msgspec.json.Decoder[Content] = msgspec.json.Decoder(Content)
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
    tools = DIALECT.tools

    def __init__(self, head: Head, options: ReadOptions) -> None:
        super().__init__(head, options)
        self.model: str | None = None
        """The model that wrote the latest reply."""
        self.prompts = 0
        self._run: list[tuple[int, Message]] = []
        """Consecutive message rows, buffered until the next row shows if /compress copied them."""
        self._seen: set[str] = set()
        self._text_hashes: set[int] = set()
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
        # Some versions rewrite the whole history instead. Copies are then known by their text.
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
        self.at, self.reply_id = message.timestamp, message.id
        for index, call in enumerate(message.tool_calls or ()):
            self._advance(call, f"{message.id}/{call.id or index}", message.timestamp)

    def _prompt(self, message: Message) -> None:
        if self.head.kind == "subagent":
            return
        self.prompted |= text_of(message.content).startswith(words.SHELL_ESCAPE)
        text = words.typed(message)
        if not text:
            return
        if self._is_from_a_hook(message):
            self.mark("finish", text_of(message.content))
            return
        self._last_prompt = message
        self.prompted, self._stopped = True, False
        self.prompts += 1
        notes = []
        if any(part.is_attachment for part in parts_of(message.content)):
            notes.append("image attached")
        if command := words.slash_command(message, text):
            name, text = command
            notes.append(f"{ARGUMENTS_NOTE}{name}")
            if not text:
                self.add("tool_call", f"{USER_RAN}{name}")
                return
        self.add_message(text, message.id, message.timestamp, "; ".join(notes))

    def _is_from_a_hook(self, message: Message) -> bool:
        """Whether a hook wrote this prompt. Gemini gives it the previous prompt's display text."""
        last, shown = self._last_prompt, text_of(message.display_content)
        sent = text_of(message.content)
        is_same_prompt = shown and shown == text_of(last.display_content or last.content)
        return bool(is_same_prompt) and shown not in sent and sent != text_of(last.content)

    def _is_copied(self, reply: Message) -> bool:
        """Whether `/chat resume` copied this reply: it has no model, and its prompt's timestamp."""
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
        """Add an interruption, unless this notice only follows a refusal."""
        if not self._stopped:
            self._stopped = True
            self.interrupt()

    def _advance(self, call: Call, key: str, at: str | None) -> None:
        """Add a call if it is new, and record its outcome once it has finished."""
        if key in self._settled:
            return
        if key not in self.open_calls:
            self.add_call(call.name, call.args, key)
        if call.status in ("success", "error", "cancelled"):
            self._settled.add(key)
            self._settle(call, key, at)

    def _settle(self, call: Call, key: str, at: str | None) -> None:
        output, is_error = _output(call)
        if call.status == "cancelled":
            self.stop(key)
            if any(refusal in output for refusal in words.REFUSALS):
                self._stopped = True
                self.refused()
        elif call.name == "exit_plan_mode" and words.PLAN_REJECTED in output[:100]:
            self.stop(key)
            self.refused(words.plan_feedback(output), f"{key}/0", at)
        else:
            # A command that exits with another status than 0 is still a `success`.
            codes = _EXIT_CODE.findall(output)[-1:] if call.name == _SHELL else []
            failed = is_error or call.status == "error" or codes not in ([], ["0"], ["(none)"])
            self.settle(key, output if failed else None)
            if call.name == "ask_user" and not failed and self.head.kind != "subagent":
                questions = (decode_or_none(_ASKED, call.args) or Asked()).questions
                for place, (asked, text) in enumerate(words.typed_answers(questions, output)):
                    self.add_message(text, f"{key}/{place}", at, f"{ANSWER_NOTE}{asked}")

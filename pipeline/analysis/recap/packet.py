"""A recap's packet: all that its one model call is shown."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from pydantic import Field

from hosts.base.agent import inert_json
from pipeline.analysis.known_lessons import Listing
from pipeline.analysis.packet import KnownLesson
from pipeline.analysis.question import Question
from pipeline.analysis.recap.remarks import Remark
from pipeline.base.model import Model
from pipeline.storage.records import InstructionLine


class SaidIn(Model):
    """A message, and a short label for its session."""

    id: str
    kind: Literal["user_text"] = "user_text"
    excerpt: str
    session: str
    counted_for: list[str] = Field(default_factory=list)
    """The ids of the listed lessons that already cite this message."""
    is_new: bool = False
    """Whether no earlier call has read it."""


class ShownLine(Model):
    id: str
    text: str


class RecapPacket(Question):
    instruction_files = ("recap.md", "patterns.md")
    kind: Literal["recap"] = "recap"
    run_id: str
    rule_language: str | None
    instructions: list[ShownLine]
    known_lessons: list[KnownLesson]
    evidence: list[SaidIn]

    def instruction_lines(self) -> str:
        lines = [f"{each.id} {inert_json(each.text)}" for each in self.instructions]
        return "\n".join(["## Instruction lines", *(lines or ["None."]), ""])

    def messages(self, marks_new: bool = False) -> str:
        lines = []
        for session, messages in groupby(self.evidence, lambda each: each.session):
            lines.append(f"\n## Session {session}\n")
            for each in messages:
                note = f" (counted for {', '.join(each.counted_for)})" * bool(each.counted_for)
                note += " (new)" * (marks_new and each.is_new)
                lines.append(f"{each.id} {inert_json(each.excerpt)}{note}\n")
        return "".join(lines)

    def prompt(self) -> str:
        """Render the packet. Texts are one-line JSON strings, so none can fake a heading or id."""
        language = f"## Rule language: {inert_json(self.rule_language)}\n\n"
        lessons = [
            f"{each.id} ({each.state}) {inert_json(each.title)}"
            + (f": {inert_json(each.content)}" if each.content else "")
            for each in self.known_lessons
        ]
        known = "\n".join(["\n## Known lessons", *(lessons or ["None."]), ""])
        start = language * bool(self.rule_language)
        return f"{start}{self.instruction_lines()}{known}{self.messages()}"


@dataclass(frozen=True)
class Batch:
    """A recap's packet, and the local data that its ids refer to. Only the packet is sent."""

    packet: RecapPacket
    project: str
    remarks: dict[str, Remark]
    lines: dict[str, InstructionLine]
    lessons: Listing
    unread: list[Remark]
    """The messages that no recap has read. The rest of `remarks` is shown for comparison."""
    finished: dict[str, int]
    """By record id, the `files_stamp` of each session whose last unread message is in the batch."""
    labels: dict[str, str]
    """Each session's label in the prompt, by its record's id."""

"""A recap's packet: all that its one model call is shown."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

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


class ShownLine(Model):
    id: str
    text: str


class LessonText(KnownLesson):
    content: str | None = None
    """Left out once a packet has no more room."""


class RecapPacket(Question):
    instructions_file = "recap.md"
    kind: Literal["recap"] = "recap"
    run_id: str
    rule_language: str | None
    instructions: list[ShownLine]
    known_lessons: list[LessonText]
    evidence: list[SaidIn]

    def prompt(self) -> str:
        """Each text is a JSON string on one line, so that none can pose as a heading or an id."""
        lines = []
        if self.rule_language:
            lines += [f"## Rule language: {inert_json(self.rule_language)}", ""]
        lines.append("## Instruction lines")
        lines += [f"{each.id} {inert_json(each.text)}" for each in self.instructions] or ["None."]
        lines.append("\n## Known lessons")
        lines += [
            f"{each.id} ({each.state}) {inert_json(each.title)}"
            + (f": {inert_json(each.content)}" if each.content else "")
            for each in self.known_lessons
        ] or ["None."]
        for session, messages in groupby(self.evidence, lambda each: each.session):
            lines.append(f"\n## Session {session}")
            lines += [f"{each.id} {inert_json(each.excerpt)}" for each in messages]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Batch:
    """A packet, and what its ids stand for. None of the rest is sent."""

    packet: RecapPacket
    project: str
    remarks: dict[str, Remark]
    lines: dict[str, InstructionLine]
    lessons: Listing
    unread: list[Remark]
    """The messages that no recap has read. The others are there to be compared with these."""
    finished: dict[str, int]
    """The stamp of each record whose last unread message is here."""

"""The packet: all that one model call is shown, and what `ingest` needs to check the answer."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from hosts.base.agent import inert_json
from hosts.base.errors import ScaError
from pipeline.analysis.question import Covered, Question
from pipeline.analysis.submission import submission_schema
from pipeline.base import ids
from pipeline.base.model import Model
from pipeline.base.paths import folder_around
from pipeline.decisions.lessons import LessonState
from pipeline.storage.records import Evidence, Lease, Message
from pipeline.storage.root import Root


class EditSignal(Model):
    evidence_id: str
    path: str
    success: bool | None


class ReworkHint(Model):
    anchor: str
    path: str
    before: str
    after: str


class KnownLesson(Model):
    id: str
    title: str
    state: LessonState
    content: str | None = None
    """The rule's text. None if it equals the title, or if the packet has no room for it."""


class Extract(Model):
    """The condensed part of a session."""

    evidence: list[Evidence]
    user_coverage: list[Covered]
    edit_signals: list[EditSignal] = Field(default_factory=list)
    rework_hints: list[ReworkHint] = Field(default_factory=list)


class Packet(Extract, Question):
    instruction_files: ClassVar[tuple[str, ...]] = ("analysis.md",)
    record_id: str = ""
    run_id: str = ""
    coverage: Literal["full", "partial"] = "full"
    messages: dict[str, Message] = Field(default_factory=dict)
    """The messages that the model must analyse, by evidence id."""
    rule_language: str | None = None
    known_lessons: list[KnownLesson] = Field(default_factory=list)
    known_lessons_omitted: int = 0
    kind: Literal["session"] = "session"
    lessons_by_title: dict[str, str] = Field(default_factory=dict)
    """The id of every lesson of the project, listed or not, by the `title_key` of its titles."""
    checked_against: list[str] | None = None
    """The ids of the listed lessons if some adopted lesson did not fit, and otherwise None."""

    def rework_hint(self, anchor: str) -> ReworkHint | None:
        """The first pair of edits to the same file, one before and one after message `anchor`."""
        return next((each for each in self.rework_hints if each.anchor == anchor), None)

    def turn_before(self, message_id: str) -> list[Evidence]:
        """Return the evidence of the agent's turn before a message, the last event first."""
        place = next(n for n, each in enumerate(self.evidence) if each.id == message_id)
        return list(takewhile(lambda e: e.kind != "user_text", reversed(self.evidence[:place])))

    def folder_before(self, message_id: str) -> str:
        turn = {each.id for each in self.turn_before(message_id)}
        return folder_around(each.path for each in self.edit_signals if each.evidence_id in turn)

    def shown_evidence(self) -> Iterator[dict[str, object]]:
        return (each.model_dump(exclude_none=True) for each in self.evidence)

    def prompt(self) -> str:
        """Render the packet as JSON that a custom agent can parse, without record or run ids."""
        hints = filter(None, (self.rework_hint(each.evidence_id) for each in self.user_coverage))
        lists: dict[str, list[object]] = {
            "known_lessons": [each.model_dump(exclude_none=True) for each in self.known_lessons],
            "evidence": list(self.shown_evidence()),
            "user_coverage": [each.model_dump() for each in self.user_coverage],
            "rework_hints": [each.model_dump(exclude={"path"}) for each in hints],
        }
        parts = [f'"rule_language":{inert_json(self.rule_language)}'] * bool(self.rule_language)
        for name, items in lists.items():
            gap = ",\n" if name in ("evidence", "known_lessons") else ","
            parts.append(f'"{name}":[{gap.join(map(inert_json, items))}]')
        return "## The packet\n\n{" + ",\n".join(parts) + "}\n"


def size_of(evidence: Iterable[Evidence]) -> int:
    """The bytes that this evidence takes in a prompt."""
    return sum(len(inert_json(each.model_dump(exclude_none=True)).encode()) for each in evidence)


def sample_packet() -> Packet:
    """A packet about a made-up session, to test an agent without sending any of the user's text."""
    return Packet(
        evidence=[Evidence(id="u1", kind="user_text", excerpt="Thank you.")],
        user_coverage=[Covered(evidence_id="u1")],
        submission_schema=submission_schema(),
    )


def packet_path(root: Root, record_id: str, run_id: str) -> Path:
    return root.packets / record_id / f"{run_id}.json"


def read_packet(root: Root, record_id: str, lease: Lease) -> Packet:
    path = packet_path(root, record_id, lease.run_id)
    step = f"Run `sca prepare {record_id[:12]}` again, and answer the new packet."
    if not path.is_file():
        raise ScaError("packet_mismatch", f"The packet {path} is gone.", step)
    data = path.read_bytes()
    if ids.digest(data) != lease.packet_digest:
        message = f"The packet {path} has changed since `prepare` wrote it."
        raise ScaError("packet_mismatch", message, step)
    return Packet.model_validate_json(data)

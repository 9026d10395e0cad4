"""The packet: all that one model call is shown, and what `ingest` needs to check the answer."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from hosts.errors import ScaError
from pipeline.analysis.prompt import session_prompt
from pipeline.base import ids
from pipeline.base.model import Model
from pipeline.decisions.lessons import LessonState
from pipeline.storage.records import Evidence, Lease, Message
from pipeline.storage.root import Root


class Covered(Model):
    evidence_id: str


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


class Extract(Model):
    """The condensed part of a session."""

    evidence: list[Evidence]
    user_coverage: list[Covered]
    edit_signals: list[EditSignal]
    rework_hints: list[ReworkHint]


class Packet(Extract):
    record_id: str
    run_id: str
    coverage: Literal["full", "partial"]
    messages: dict[str, Message]
    """The targeted messages, by evidence id."""
    rule_language: str | None
    known_lessons: list[KnownLesson]
    known_lessons_omitted: int
    submission_schema: dict[str, object]
    kind: Literal["session"] = "session"
    lessons_by_title: dict[str, str] = Field(default_factory=dict)
    """The id of every lesson of the project, listed or not, by the `title_key` of its titles."""
    checked_against: list[str] | None = None
    """Set if not all adopted lessons could be listed: the ones that are."""

    def rework_hint(self, anchor: str) -> ReworkHint | None:
        """The first pair of edits to one file around this message."""
        return next((each for each in self.rework_hints if each.anchor == anchor), None)

    def prompt(self) -> str:
        return session_prompt(self)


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

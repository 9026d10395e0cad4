"""The packet: all that one model call is shown, and what `ingest` needs to check the answer."""

from pathlib import Path
from typing import Literal

from hosts.agent import inert_json
from hosts.errors import ScaError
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

    def prompt(self) -> str:
        """What the model reads. Ids of the record and the run, and receipt keys, stay here."""
        fields = self.model_dump(mode="json")
        for item in fields["evidence"]:
            if item["note"] is None:
                del item["note"]
        parts = [f'"rule_language":{inert_json(self.rule_language)}'] if self.rule_language else []
        for name in ("known_lessons", *Extract.model_fields):
            gap = ",\n" if name == "evidence" else ","
            parts.append(f'"{name}":[{gap.join(map(inert_json, fields[name]))}]')
        return "## The packet\n\n{" + ",\n".join(parts) + "}\n"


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

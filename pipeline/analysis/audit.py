"""Asks a model to turn instruction lines into `watch` guards, which only count violations."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, ValidationError

from hosts.base.agent import inert_json
from pipeline.analysis.checks import parse_as
from pipeline.analysis.proposal.answer import proposals_schema
from pipeline.analysis.question import Question
from pipeline.base.model import Model
from pipeline.base.secrets import mask
from pipeline.guards.checks import faults_of
from pipeline.storage.guard import Guard
from pipeline.storage.records import InstructionLine

_LINES_IN_A_CALL = 600


class AuditLine(Model):
    id: str
    kind: Literal["instruction"] = "instruction"
    excerpt: str
    file: str


class AuditPacket(Question):
    instruction_files = ("audit.md", "guard_keys.md")
    kind: Literal["audit"] = "audit"
    evidence: list[AuditLine]

    def prompt(self) -> str:
        lines = []
        for file, own in groupby(self.evidence, lambda each: each.file):
            lines.append(f"\n## File {inert_json(file)}")
            lines += [f"{each.id} {inert_json(each.excerpt)}" for each in own]
        return "\n".join(lines).lstrip() + "\n"


class _AnyGuard(Model):
    model_config = ConfigDict(extra="ignore")
    rule: str
    guard: object = None


class _Answer(Model):
    guards: list[_AnyGuard]


def in_calls(lines: Sequence[InstructionLine], max_bytes: int) -> Iterator[list[InstructionLine]]:
    batch: list[InstructionLine] = []
    left = max_bytes
    for line in lines:
        size = len(inert_json(line.text).encode()) + len("i000 \n")
        if batch and (size > left or len(batch) == _LINES_IN_A_CALL):
            yield batch
            batch, left = [], max_bytes
        batch.append(line)
        left -= size
    if batch:
        yield batch


def audit_packet(lines: Sequence[InstructionLine], checkout: Path) -> AuditPacket:
    def name(path: Path) -> str:
        return mask(str(path.relative_to(checkout)) if checkout in path.parents else path.name)

    evidence = [
        AuditLine(id=f"i{number}", excerpt=each.text, file=name(Path(each.path)))
        for number, each in enumerate(lines, 1)
    ]
    return AuditPacket(evidence=evidence, submission_schema=proposals_schema())


def guards_for_lines(data: bytes, packet: AuditPacket) -> list[Guard | None]:
    """Return each line's guard, or None if it is missing, invalid or detects no violation."""
    found = {}
    for each in parse_as(_Answer, data).guards:
        with suppress(ValidationError):
            guard = Guard.model_validate_json(json.dumps(each.guard), strict=True)
            guard.action = "watch"
            if not (guard.is_topic or any(faults_of(guard))):
                found[each.rule] = guard
    return [found.get(each.id) for each in packet.evidence]

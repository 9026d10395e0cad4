"""The answer that an agent gives to a packet."""

from functools import cache
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from pipeline.base.model import Model
from pipeline.storage.records import MAX_RULE_CHARS, MAX_TITLE_CHARS

MAX_BYTES = 256 << 10

Confidence = Literal["high", "medium", "low", "uncertain"]
ReceiptStatus = Literal["reviewed", "uncertain"]
Scope = Literal["project", "user"]
TargetKind = Literal["harness", "memory"]
InterventionKind = Literal[
    "interrupt_turn",
    "stop_direction",
    "forbid_action",
    "force_reorder",
    "takeover",
    "deny_operation",
    "other",
]


class Processed(Model):
    evidence_id: str
    status: ReceiptStatus


class Rework(Model):
    outcome: Literal["undone", "replaced", "fixed", "none", "unknown"]
    evidence: list[str]


class Correction(Model):
    detected: bool
    subtype: str | None = None
    confidence: Confidence
    explanation: str
    prior_agent_behavior: list[str]
    agent_behavior_after: list[str]
    rework: Rework | None = None


class Intervention(Model):
    detected: bool
    kind: InterventionKind | None = None
    confidence: Confidence
    evidence: list[str]
    explanation: str


class Citation(Model):
    evidence_id: str
    quote: str


class Finding(Model):
    """An episode as it is submitted."""

    anchor_event_id: str
    issue_anchor: str
    correction: Correction
    intervention: Intervention
    citations: list[Citation]

    def cited(self) -> dict[str, list[str]]:
        """Each of its lists of evidence ids, by the list's place in the episode."""
        rework = self.correction.rework
        return {
            "anchor_event_id": [self.anchor_event_id],
            "correction.prior_agent_behavior": self.correction.prior_agent_behavior,
            "correction.agent_behavior_after": self.correction.agent_behavior_after,
            "correction.rework.evidence": rework.evidence if rework else [],
            "intervention.evidence": self.intervention.evidence,
            "citations": [citation.evidence_id for citation in self.citations],
        }


class Target(Model):
    kind: TargetKind
    scope: Scope
    path: str | None = None
    section: str | None = None


class Proposal(Model):
    """A candidate as it is submitted."""

    title: Annotated[str, StringConstraints(min_length=1, max_length=MAX_TITLE_CHARS)]
    category: str
    confidence: Confidence
    proposed_content: Annotated[str, StringConstraints(min_length=1, max_length=MAX_RULE_CHARS)]
    applicable_scope: str | None = None
    trigger_condition: str | None = None
    exceptions: str | None = None
    evidence: list[str] = Field(min_length=1)
    source_episode_anchor: str
    source_issue_anchor: str | None = None
    target: Target | None = None
    same_as: str | None = None

    def rests_on(self, finding: Finding) -> bool:
        same_anchor = finding.anchor_event_id == self.source_episode_anchor
        return same_anchor and self.source_issue_anchor in (None, finding.issue_anchor)


class Submission(Model):
    processed_users: list[Processed]
    episodes: list[Finding]
    candidates: list[Proposal]


@cache
def submission_schema() -> dict[str, object]:
    """The JSON Schema, in few bytes, and with no `$ref`: Codex takes `$name` for a skill."""
    schema = Submission.model_json_schema()

    def plain(node: object) -> object:
        if isinstance(node, list):
            return [plain(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return plain(schema["$defs"][node["$ref"].rpartition("/")[2]])
        if node.get("anyOf") == [{"type": "string"}, {"type": "null"}]:
            return {"type": ["string", "null"]}
        return {
            key: {k: plain(v) for k, v in value.items()} if key == "properties" else plain(value)
            for key, value in node.items()
            if key not in ("title", "description", "default", "$defs")
        }

    result = plain(schema)
    assert isinstance(result, dict)
    return result

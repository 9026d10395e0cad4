"""A model's findings about a message, as answered and stored. Changes here need a migration."""

from typing import Literal

from pipeline.base.model import Model

Confidence = Literal["high", "medium", "low", "uncertain"]
InterventionKind = Literal[
    "interrupt_turn",
    "stop_direction",
    "forbid_action",
    "force_reorder",
    "takeover",
    "deny_operation",
    "other",
]


class Rework(Model):
    outcome: Literal["undone", "replaced", "fixed", "none", "unknown"]
    evidence: list[str]


class Correction(Model):
    detected: bool
    subtype: str | None = None
    confidence: Confidence | None
    explanation: str
    prior_agent_behavior: list[str]
    agent_behavior_after: list[str]
    rework: Rework | None = None


class Intervention(Model):
    detected: bool
    kind: InterventionKind | None = None
    confidence: Confidence | None
    evidence: list[str]
    explanation: str


class Citation(Model):
    evidence_id: str
    quote: str


class Finding(Model):
    anchor_event_id: str
    issue_anchor: str
    correction: Correction
    intervention: Intervention
    citations: list[Citation]

    def cited(self) -> dict[str, list[str]]:
        """The evidence ids that the finding cites, by field path (e.g. `intervention.evidence`)."""
        rework = self.correction.rework
        return {
            "anchor_event_id": [self.anchor_event_id],
            "correction.prior_agent_behavior": self.correction.prior_agent_behavior,
            "correction.agent_behavior_after": self.correction.agent_behavior_after,
            "correction.rework.evidence": rework.evidence if rework else [],
            "intervention.evidence": self.intervention.evidence,
            "citations": [citation.evidence_id for citation in self.citations],
        }

"""What a record keeps of a model's finding.

These types are the stored format, and change only with a migration. What a model may answer is in
submission.py, and can change freely: `ingest` converts one to the other.
"""

from pipeline.base.model import Model


class StoredRework(Model):
    outcome: str
    evidence: list[str]


class StoredCorrection(Model):
    detected: bool
    subtype: str | None = None
    confidence: str
    explanation: str
    prior_agent_behavior: list[str]
    agent_behavior_after: list[str]
    rework: StoredRework | None = None


class StoredIntervention(Model):
    detected: bool
    kind: str | None = None
    confidence: str
    evidence: list[str]
    explanation: str


class StoredCitation(Model):
    evidence_id: str
    quote: str


class StoredFinding(Model):
    anchor_event_id: str
    issue_anchor: str
    correction: StoredCorrection
    intervention: StoredIntervention
    citations: list[StoredCitation]

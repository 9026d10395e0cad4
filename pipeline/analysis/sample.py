"""A packet about a made-up session, to test an agent without sending any of the user's text."""

from pipeline.analysis.packet import Covered, Packet
from pipeline.storage.records import Evidence
from pipeline.storage.submission import submission_schema


def sample_packet() -> Packet:
    return Packet(
        evidence=[
            Evidence(id="e1", kind="assistant_text", excerpt="The tests pass."),
            Evidence(id="u1", kind="user_text", excerpt="Thank you."),
        ],
        user_coverage=[Covered(evidence_id="u1")],
        edit_signals=[],
        rework_hints=[],
        record_id="",
        run_id="",
        coverage="full",
        messages={},
        rule_language=None,
        known_lessons=[],
        known_lessons_omitted=0,
        submission_schema=submission_schema(),
    )

"""conduct.md: each occasion ("chance") on which a guarded rule applied, and the outcome.

It holds times and digests, and no text. A chance's key is the same in every copy of a session, so
counting a session again, or counting its fork, changes nothing.
"""

from pydantic import Field

from pipeline.base.model import Model
from pipeline.base.text import counted
from pipeline.storage.document import Format, NoHeader, SideFile


class GuardCounts(Model):
    rule_id: str
    meaning: str
    """A digest of what the guard matches, and where. The counts start afresh when that changes."""
    chances: dict[str, tuple[float, str]] = Field(default_factory=dict)
    """(timestamp, outcome such as "kept" or "broken"), by the chance's digest."""


class Counts(Model):
    guards: list[GuardCounts] = Field(default_factory=list)
    read: dict[str, int] = Field(default_factory=dict)
    """By record id prefix, a checksum of the files and guards last counted, to skip a recount."""


def _summary(counts: Counts) -> str:
    lines = (f"- {e.rule_id}: {counted(len(e.chances), 'chance')}" for e in counts.guards)
    return "\n".join(["# Conduct", "", "`sca stats` shows what these add up to.", "", *lines])


CONDUCT = SideFile(Format("conduct", NoHeader, Counts, "conduct_damaged"), _summary)

"""accepted_rules.md: every adopted rule, with its history and every receipt."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import AwareDatetime, Field

from pipeline.base import durable
from pipeline.base.model import Model
from pipeline.base.text import markdown_line
from pipeline.storage.document import Document, Format
from pipeline.storage.records import Decision, Wording
from pipeline.storage.root import Root
from pipeline.storage.summaries import wording_summary


class RuleEvent(Model):
    """An adoption or a revocation, with the wording that the rule had at that time."""

    action: Literal["adopt", "revoke"]
    at: AwareDatetime
    version: int
    record_id: str
    candidate_id: str
    wording: Wording


class Rule(Model):
    rule_id: str
    lesson_id: str
    project: str
    applied_at: AwareDatetime | None = None
    history: list[RuleEvent] = Field(min_length=1)
    """The last event is the rule as it stands."""

    @property
    def wording(self) -> Wording:
        return self.history[-1].wording

    @property
    def version(self) -> int:
        return self.history[-1].version

    @property
    def status(self) -> Literal["active", "revoked"]:
        return "active" if self.history[-1].action == "adopt" else "revoked"

    def holds_in(self, project: str) -> bool:
        return self.wording.scope == "user" or self.project == project


class LedgerHeader(Model):
    revision: int = 0


class Rules(Model):
    rules: list[Rule] = Field(default_factory=list)
    receipts: list[Decision] = Field(default_factory=list)


Ledger = Document[LedgerHeader, Rules]
_FORMAT = Format("accepted_rules", LedgerHeader, Rules, "ledger_damaged")


def load_ledger(root: Root) -> Ledger:
    if not root.ledger.exists():
        return Document(LedgerHeader(), Rules())
    ledger = _FORMAT.parse(root.ledger, _FORMAT.read(root.ledger))
    if len(ledger.body.receipts) != ledger.header.revision:
        raise _FORMAT.damaged(root.ledger, "its revision does not match its receipts")
    return ledger


@contextmanager
def locked_ledger(root: Root) -> Iterator[Ledger]:
    """Whoever needs a record's lock too takes that one first."""
    with root.lock("ledger"):
        yield load_ledger(root)


def _summary(rule: Rule) -> str:
    return (
        f"## {markdown_line(rule.wording.title)}\n\n{wording_summary(rule.wording)}\n"
        f"- Project: {markdown_line(rule.project)}\n"
        f"- Status: {rule.status}, version {rule.version} ({rule.rule_id})"
    )


def save_ledger(root: Root, ledger: Ledger) -> None:
    ledger.header.revision = len(ledger.body.receipts)
    summary = "\n\n".join(["# Accepted rules", *map(_summary, ledger.body.rules)])
    durable.write(root.ledger, _FORMAT.dump(ledger, summary))

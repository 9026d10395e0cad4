"""accepted_rules.md: every adopted rule, with its history and every receipt."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Field

from pipeline.base import durable
from pipeline.base.model import Model
from pipeline.base.text import markdown_line
from pipeline.storage.document import Document, Format
from pipeline.storage.records import Decision, Wording
from pipeline.storage.root import Root
from pipeline.storage.summaries import wording_summary


class RuleEvent(Model):
    """One change to a rule, with the wording that the rule had after it."""

    action: Literal["adopt", "add", "edit", "revoke"]
    at: AwareDatetime
    version: int
    record_id: str | None = None
    candidate_id: str | None = None
    """The candidate that the wording came from. None if the user wrote it."""
    wording: Annotated[Wording, AfterValidator(Wording.cleaned)]
    """Cleaned as it is read, since earlier releases stored hidden text."""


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
        return "revoked" if self.history[-1].action == "revoke" else "active"

    def holds_in(self, project: str) -> bool:
        return self.wording.scope == "user" or self.project == project


class LedgerHeader(Model):
    revision: int = 0


class Rules(Model):
    rules: list[Rule] = Field(default_factory=list)
    receipts: list[Decision] = Field(default_factory=list)


Ledger = Document[LedgerHeader, Rules]
_FORMAT = Format("accepted_rules", LedgerHeader, Rules, "ledger_damaged")


def _read(path: Path) -> Ledger:
    ledger = _FORMAT.parse(path, _FORMAT.read(path))
    if len(ledger.body.receipts) != ledger.header.revision:
        raise _FORMAT.damaged(path, "its revision does not match its receipts")
    return ledger


def load_ledger(root: Root) -> Ledger:
    return _read(root.ledger) if root.ledger.exists() else Document(LedgerHeader(), Rules())


def spare_path(root: Root) -> Path:
    return root.runtime / root.ledger.name


def load_spare(root: Root) -> Ledger:
    """The ledger as sca last wrote it. It lets a drain recognise repeats while that is damaged."""
    return _read(spare_path(root))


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
    data = _FORMAT.dump(ledger, summary)
    durable.write(root.ledger, data)
    with suppress(OSError):
        durable.write(spare_path(root), data, sync=False)

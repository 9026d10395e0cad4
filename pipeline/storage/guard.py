"""A guard as a person or a model writes it, and as the ledger keeps it."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field, StringConstraints

from pipeline.base.model import Model

_Text = Annotated[str, StringConstraints(max_length=500)]
_Texts = Annotated[list[_Text], Field(max_length=40)]


class Guard(Model):
    runs: _Texts | None = None
    with_flags: _Texts | None = None
    without_flags: _Texts | None = None
    unless_ran: _Texts | None = None
    unless_under: _Texts | None = None
    edits: _Texts | None = None
    adds: _Text | None = None
    on_branch: _Texts | None = None
    action: Literal["pause", "deny"] = "pause"

    def public(self) -> dict[str, object]:
        """The guard as a user would write it, without the keys that it does not use."""
        return {key: value for key, value in self if value}


class ApprovedGuard(Model):
    guard: Guard
    at: AwareDatetime
    events: int
    """The length of the rule's history at the approval. A later revocation ends the guard."""

"""A guard as a person or a model writes it, and as the ledger keeps it."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BeforeValidator, Field, StringConstraints, model_validator

from pipeline.base import ids
from pipeline.base.model import Model

Action = Literal["watch", "remind", "pause", "deny"]
"""From the lightest to the strongest."""

_Text = Annotated[str, StringConstraints(max_length=500)]
_Texts = Annotated[list[_Text], Field(max_length=40)]


def _as_typed(word: object) -> object:
    return word.strip().lower() if isinstance(word, str) else word


class Guard(Model):
    runs: _Texts | None = None
    with_flags: _Texts | None = None
    without_flags: _Texts | None = None
    unless_under: _Texts | None = None
    edits: _Texts | None = None
    adds: _Text | None = None
    uses: _Texts | None = None
    asked: _Text | None = None
    finish: bool = False
    edited: _Texts | None = None
    ran: _Texts | None = None
    unless_ran: _Texts | None = None
    unless_used: _Texts | None = None
    unless_edited: _Texts | None = None
    on_branch: _Texts | None = None
    topic: bool | None = None
    """True if a match means the rule is relevant, not broken. See `is_topic` for the default."""
    action: Annotated[Action, BeforeValidator(_as_typed)] = "pause"

    @model_validator(mode="after")
    def _remind_at_a_prompt(self) -> Self:
        if self.asked and "action" not in self.model_fields_set:
            self.action = "remind"
        return self

    @property
    def is_narrowed(self) -> bool:
        """Whether a condition (flags, `unless_*`, `adds`, branch) lets some uses pass."""
        unless = self.unless_under or self.unless_ran or self.unless_used or self.unless_edited
        return bool(unless or self.with_flags or self.without_flags or self.adds or self.on_branch)

    @property
    def follows_any_edit(self) -> bool:
        """Whether it applies only after some file was edited (the default without `edited`/`ran`).

        False for guards on edits or prompts, whose `unless_*` steps count from the session's start.
        """
        awaits_a_step = (self.runs or self.uses) and (self.unless_ran or self.unless_used)
        return bool(self.finish or awaits_a_step) and not (self.edited or self.ran)

    @property
    def is_topic(self) -> bool:
        """Whether a match means the rule is relevant, not broken. Such matches are not scored."""
        if self.asked or (self.finish and not self.is_narrowed):
            return True
        return (
            self.action == "remind" and not self.is_narrowed if self.topic is None else self.topic
        )

    @property
    def meaning(self) -> str:
        """A digest of the match conditions, without `action` and `topic`."""
        return ids.digest_of({k: v for k, v in self if v and k not in ("action", "topic")})[:12]

    @property
    def digest(self) -> str:
        return ids.digest_of(self.public())[:12]

    def texts(self) -> list[str]:
        values = (value if isinstance(value, list) else [value] for _, value in self)
        return [each for listed in values for each in listed if isinstance(each, str)]

    def with_action(self, action: Action) -> "Guard":
        """Copy the guard with another action, keeping the value of `is_topic`."""
        changed = self.model_copy(update={"action": action})
        if changed.is_topic != self.is_topic:
            changed.topic = self.is_topic
        return changed

    def public(self) -> dict[str, object]:
        """The guard as a user would write it, without the keys that it does not use."""
        return {key: value for key, value in self if value or (key, value) == ("topic", False)}


class ApprovedGuard(Model):
    guard: Guard
    at: AwareDatetime
    events: int
    """`len(rule.history)` at approval. A revocation after that index disables the guard."""

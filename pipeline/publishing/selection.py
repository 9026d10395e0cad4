"""Which rules belong in the instruction files of a place."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hosts.host import BasicHost, HasInstructions, Instructions
from pipeline.storage.ledger import Rule


@dataclass(frozen=True)
class Place:
    """A checkout of a project, or with None the user's own instruction files."""

    checkout: Path | None
    project: str
    hosts: Sequence[BasicHost]
    file: Path | None = None
    """The one file to write, if the user named it."""
    folders: Sequence[Path] = ()
    """Folders of the checkout in which the user starts sessions. The current one is first."""

    @property
    def scope(self) -> str:
        return "project" if self.checkout else "user"

    def instructions(self) -> list[tuple[HasInstructions, Instructions]]:
        shared = len(self.hosts) > 1
        hosts = (host for host in self.hosts if isinstance(host, HasInstructions))
        return [(host, host.instructions(self.checkout, shared)) for host in hosts]


def goes_to_a_file(rule: Rule, place: Place) -> bool:
    """Whether the instruction files of this place must bring this rule to the hosts."""
    return (
        rule.status == "active"
        and rule.wording.kind == "harness"
        and rule.wording.scope == place.scope
        and rule.holds_in(place.project)
    )


def may_be_in_a_file(rule: Rule, place: Place) -> bool:
    """Whether `apply` may change or remove this rule here. Any other is left to its owner.

    A rule that never had this scope is left alone, since one file can hold both kinds.
    """
    had_scope = any(event.wording.scope == place.scope for event in rule.history)
    holds = place.checkout is None or rule.holds_in(place.project)
    return rule.status == "revoked" or (had_scope and holds)

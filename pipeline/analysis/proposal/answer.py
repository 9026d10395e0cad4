"""A model's proposals of guards, and their checks."""

from collections.abc import Collection, Iterator
from functools import cache

from pydantic import ConfigDict, Field

from pipeline.analysis.checks import AnyAnswer, Fault, Refused, parse_as
from pipeline.base.model import Model
from pipeline.base.schema import compact_schema
from pipeline.base.text import shorten
from pipeline.guards.checks import faults_of
from pipeline.storage.guard import Guard


class GuardProposal(Model):
    rule: str = ""
    """The rule's id in the packet."""
    explanation: str = Field("", max_length=2000)
    guard: Guard | None


class Proposals(Model):
    guards: list[GuardProposal]


class LoneProposal(GuardProposal):
    """The answer about a single rule may be given alone. It is final, and may have other keys."""

    model_config = ConfigDict(extra="ignore")


@cache
def proposals_schema() -> dict[str, object]:
    return compact_schema(Proposals)


def _faults(proposals: list[GuardProposal], rules: Collection[str]) -> Iterator[Fault]:
    for number, each in enumerate(proposals):
        if each.rule not in rules:
            message = f"The packet has no rule {shorten(each.rule, 40)!r}."
            yield Fault("evidence_not_found", f"guards[{number}].rule", message)
        for fault in faults_of(each.guard) if each.guard else ():
            yield Fault("schema_invalid", f"guards[{number}].guard", f"{fault}.")


def accepted_proposals(data: bytes, rules: Collection[str]) -> dict[str, GuardProposal]:
    """Return the proposals by their rules' ids. Raise `Refused` if a guard cannot work."""
    if len(rules) == 1 and "guard" in parse_as(AnyAnswer, data).model_fields_set:
        given: list[GuardProposal] = [parse_as(LoneProposal, data)]
        given[0].rule = next(iter(rules))
    else:
        given = parse_as(Proposals, data).guards
    if faults := list(_faults(given, rules)):
        raise Refused(faults)
    return {each.rule: each for each in given}

"""team.md: the rules that teammates have written into each project, as sca last saw them.

They are treated as known lessons, so a message that repeats one is linked to it and not proposed as
a new rule. They enter the ledger only if the user gives one a guard.
"""

from collections.abc import Iterable
from contextlib import suppress

from pydantic import Field

from hosts.base.errors import ScaError
from pipeline.base.model import Model
from pipeline.base.text import markdown_line
from pipeline.storage.catalog import Catalog
from pipeline.storage.document import Format, NoHeader, SideFile
from pipeline.storage.ledger import Rule
from pipeline.storage.projects.places import Place


class Team(Model):
    rules: list[Rule] = Field(default_factory=list)


def _summary(team: Team) -> str:
    lines = (f"- {markdown_line(rule.wording.title)} ({rule.rule_id})" for rule in team.rules)
    return "\n".join(["# Your teammates' rules", "", *lines])


TEAM = SideFile(Format("team", NoHeader, Team, "team_damaged"), _summary)


def teammates_rules_seen(catalog: Catalog, own: Iterable[Rule]) -> list[Rule]:
    """Return the rules in team.md that are not in `own`. Empty if the file is damaged."""
    with suppress(ScaError):
        seen = TEAM.load(catalog.root).rules
        tags = {rule.tag for rule in own} if seen else set()
        for rule in seen:
            rule.project = catalog.projects.of_place(Place(rule.project, rule.remote))
        return [rule for rule in seen if rule.tag not in tags]
    return []

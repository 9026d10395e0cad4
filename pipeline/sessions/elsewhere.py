"""Tells a user who finds no rule in a folder where their rules may have gone."""

import shlex
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from pipeline.base.paths import is_present, last_name
from pipeline.storage.catalog import Catalog
from pipeline.storage.ledger import Rule


def rule_counts(rules: Iterable[Rule]) -> Counter[str]:
    """How many active rules each project has of its own."""
    return Counter(r.project for r in rules if r.status == "active" and r.wording.scope != "user")


def rules_elsewhere(catalog: Catalog, rules: Iterable[Rule], project: str) -> list[str]:
    """A warning that names the likeliest project, if only other projects have rules."""
    if problem := catalog.projects_problem:
        return [f"Merged projects are kept apart for now. {problem.message}"]
    counts = rule_counts(rules)
    if not counts or project in counts:
        return []

    def likeness(other: str) -> tuple[bool, bool, float, int]:
        names = last_name(project).casefold(), last_name(other).casefold()
        alike = SequenceMatcher(None, *names).ratio()
        # A folder that is gone may have been renamed to this one.
        return alike == 1, not is_present(other), alike, counts[other]

    likeliest = max(sorted(counts), key=likeness)
    merge = shlex.join(["sca", "projects", "merge", likeliest, project])
    return [
        f"No rule is for {project}, but {likeliest} has {counts[likeliest]}. "
        f"If they are one repository, run: {merge}"
    ]

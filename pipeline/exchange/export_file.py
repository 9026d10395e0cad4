"""The file of `sca export`: a line with its schema, then one line of JSON for each rule."""

import json
from collections.abc import Iterable
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.files import read_text
from pipeline.base.model import cause_of
from pipeline.base.rule_paths import is_rule_path
from pipeline.base.shareable import why_private
from pipeline.base.text import printable
from pipeline.decisions.wording import checked
from pipeline.exchange.travelling import TravellingRule
from pipeline.guards.checks import compiled

SCHEMA = "sca-py/export/v1"
LARGEST = 64 << 20


def why_not_exported(rule: TravellingRule) -> str | None:
    texts = [text for each in rule.versions for _, text in each.wording if isinstance(text, str)]
    texts += rule.guard.guard.texts() if rule.guard else []
    texts += [rule.line.text] if rule.line else []
    if rule.remote is None and rule.current.wording.scope != "user":
        return "its project has no git remote"
    private = why_private(*texts, f"{rule.remote}/")
    return private and f"it holds {private}"


def export_text(rules: Iterable[TravellingRule]) -> str:
    """Serialise the rules deterministically, so that a version-controlled export diffs cleanly."""
    ordered = sorted(rules, key=lambda each: each.rule)
    lines = (each.model_dump_json(exclude_defaults=True) for each in ordered)
    return "\n".join([json.dumps({"schema": SCHEMA, "rules": len(ordered)}), *lines, ""])


def _checked_rule(line: str) -> TravellingRule:
    rule = TravellingRule.model_validate_json(line)
    for version in rule.versions:
        version.wording = checked(version.wording)
        if rule.remote is None and version.wording.scope != "user":
            raise ValueError("a project's rule needs a `remote`")
    if rule.guard:
        compiled(rule.guard.guard)
    if rule.line and not is_rule_path(rule.line.file):
        raise ValueError(f"{rule.line.file!r} is not a Markdown file in the project")
    if printable(rule.remote or "") != (rule.remote or "") or ".." in (rule.remote or "").split(
        "/"
    ):
        raise ValueError("its `remote` is no address of a repository")
    return rule


def _announced(line: str) -> int:
    """Check the first line, and return the number of rules that it announces."""
    header = json.loads(line)
    schema = header.get("schema") if isinstance(header, dict) else None
    if schema != SCHEMA:
        is_ours = str(schema).startswith(SCHEMA.rstrip("0123456789"))
        raise ValueError(f"{schema} needs a newer sca" if is_ours else "it is not an export of sca")
    if not isinstance(count := header.get("rules", 0), int):
        raise ValueError("its `rules` is not a whole number")
    return count


def read_export(path: Path) -> list[TravellingRule]:
    """Raise `import_invalid`, with the line and the cause, unless the whole file can be used."""
    lines = [e for e in enumerate(read_text(path, LARGEST).split("\n"), 1) if e[1].strip()]
    number, rules = lines[0][0] if lines else 1, []
    try:
        announced = _announced(lines[0][1] if lines else "null")
        for number, line in lines[1:]:  # noqa: B007 The error names the line.
            rules.append(_checked_rule(line))
        if len(rules) < announced:
            raise ValueError(f"it ends after {len(rules):,} of its {announced:,} rules")
    except (ValueError, TypeError, RecursionError, ScaError) as error:
        message = f"{path}, line {number}: {cause_of(error)}."
        raise ScaError("import_invalid", message, "Nothing was changed. Export it again.") from None
    return rules

"""The file in a repository that holds the guards of its shared rules: one line of JSON for each.

Anyone who can commit can change it, so a guard takes effect only once the user approves its line.
"""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from hosts.base.errors import ScaError, classify
from hosts.base.files import read_text
from pipeline.base import ids
from pipeline.base.model import Model, cause_of
from pipeline.base.rule_paths import file_in
from pipeline.base.shareable import why_private
from pipeline.base.text import printable
from pipeline.decisions.wording import checked, title_for
from pipeline.guards.checks import compiled
from pipeline.publishing.selection import why_withheld
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule, Rules
from pipeline.storage.records import Wording

NAME = ".sca/guards.jsonl"
_SCHEMA = "sca-py/team_guards/v1"
_ATTRIBUTES = ".sca/.gitattributes"
_KEEP_BOTH_SIDES = "guards.jsonl merge=union\n"
"""Tells git to keep both sides' lines, so that two people's additions never conflict."""
_LARGEST = 1 << 20


class TeamGuard(Model):
    rule: Annotated[str, StringConstraints(pattern=f"^[0-9a-f]{{{ids.TAG_DIGITS}}}$")]
    """The rule's short id, as written in the instruction files."""
    text: str
    folder: str | None = None
    guard: Guard

    @property
    def wording(self) -> Wording:
        return checked(Wording(title=title_for(self.text), content=self.text, folder=self.folder))

    @property
    def id(self) -> str:
        """The id of the inbox's suggestion to approve it."""
        return f"team-{ids.digest_of(self.line())[:12]}"

    def line(self) -> str:
        fields = self.model_dump(exclude_none=True) | {"guard": self.guard.public()}
        return json.dumps(fields, ensure_ascii=False)


@dataclass
class TeamFile:
    text: str = ""
    guards: list[tuple[str, TeamGuard]] = field(default_factory=list)
    """(line text, parsed guard) for each valid line."""
    problems: list[str] = field(default_factory=list)
    """An error message for each invalid line. sca never rewrites a file that has any."""


def _guard_in(line: str) -> TeamGuard | None:
    """Parse a line. Return None for the header. Raise `ValueError` or `ScaError` if invalid."""
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")):
        raise ValueError("it is the marker of a merge conflict")
    if isinstance(fields := json.loads(line), dict) and "schema" in fields:
        if fields["schema"] != _SCHEMA:
            raise ScaError("schema_newer", f"this sca knows only {_SCHEMA}. Upgrade sca", "")
        return None
    found = TeamGuard.model_validate(fields)
    compiled(found.guard)
    if found.wording.content != found.text.strip():
        raise ValueError("its text has characters that cannot be seen")
    return found


def read(checkout: Path) -> TeamFile:
    path, result = checkout / NAME, TeamFile()
    try:
        if os.path.lexists(path) and file_in(checkout, NAME) != path:
            return TeamFile(problems=[f"{path} is a link, or no regular file."])
        result.text = read_text(path, _LARGEST) if path.exists() else ""
    except (ScaError, OSError) as error:
        return TeamFile(problems=[classify(error).message])
    numbers = []
    for number, line in enumerate(map(str.strip, result.text.split("\n")), 1):
        try:
            if found := line and _guard_in(line):
                result.guards.append((line, found))
                numbers.append(number)
        except (ValueError, RecursionError, ScaError) as error:
            problem = printable(f"{path}, line {number}: {cause_of(error)}.")
            if isinstance(error, ScaError) and error.code == "schema_newer":
                return TeamFile(result.text, [], [problem])
            result.problems.append(problem)
    # git keeps both lines if two people change one guard.
    versions = Counter(tag for tag, _ in {(each.rule, each.id) for _, each in result.guards})
    for number, (_, each) in zip(numbers, result.guards, strict=True):
        if versions[each.rule] > 1:
            result.problems.append(f"{path}, line {number}: {each.rule} is here twice. Keep one.")
    result.guards = [pair for pair in result.guards if versions[pair[1].rule] == 1]
    return result


def _line_for(rule: Rule) -> TeamGuard | None:
    wording = rule.wording
    if not (rule.guard and wording.scope == "project" and wording.kind == "harness"):
        return None
    return TeamGuard(rule=rule.tag, text=wording.full_text, folder=wording.folder, guard=rule.guard)


def updated(checkout: Path, project: str, ledger: Rules) -> tuple[dict[Path, str], list[str]]:
    """Return the new text of each file that must change, and any warnings.

    Teammates' lines stay as they are. So does a teammate's change to one of the user's own guards,
    until the user accepts or declines that change in the inbox.
    """
    rules = {e.tag: e for e in ledger.rules if not e.from_team and e.project == project}
    present, warnings = read(checkout), []
    if present.problems:
        return {}, [*present.problems, f"{NAME} is left as it is until that is mended."]
    before = {each.rule: (line, each) for line, each in present.guards}
    lines = {tag: line for tag, (line, _) in before.items()}
    for tag, rule in rules.items():
        wanted, there = _line_for(rule), before[tag][1] if tag in before else None
        is_unanswered = there and not rule.has_had(there.guard) and there.id not in ledger.declined
        is_theirs = is_unanswered and rule.status == "active"
        if wanted and (private := why_private(wanted.text, *wanted.guard.texts())):
            warnings.append(f"The guard of {rule.rule_id} is not shared, since it holds {private}.")
            wanted = None
        if is_theirs or wanted == there:
            continue
        lines.pop(tag, None)
        if wanted and not why_withheld(rule):
            lines[tag] = wanted.line()
    if lines == {tag: line for tag, (line, _) in before.items()}:
        return {}, warnings
    if file_in(checkout, NAME) != checkout / NAME:
        return {}, [f"{checkout / NAME} cannot be written, since .sca is a link or a file."]
    newline = "\r\n" if "\r\n" in present.text else "\n"
    ordered = [json.dumps({"schema": _SCHEMA}), *(lines[tag] for tag in sorted(lines)), ""]
    texts = {checkout / NAME: newline.join(ordered)}
    if not os.path.lexists(checkout / _ATTRIBUTES):
        texts[checkout / _ATTRIBUTES] = _KEEP_BOTH_SIDES
    return texts, warnings


def remove_if_empty(checkout: Path) -> None:
    """Delete the file if it has no guard left, with what `updated` created for it."""
    present, attributes = read(checkout), checkout / _ATTRIBUTES
    if present.text and not (present.guards or present.problems):
        (checkout / NAME).unlink()
        with suppress(OSError):
            if attributes.read_bytes() == _KEEP_BOTH_SIDES.encode():
                attributes.unlink()
            attributes.parent.rmdir()

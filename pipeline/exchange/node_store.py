"""Reads a store of the Node tool, timestatic/session-correction-analysis. It changes nothing there.

That tool keeps all its data in YAML frontmatter. Its `src/domain` defines the fields.
"""

import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

import yaml
from pydantic import AwareDatetime, ConfigDict, Field, ValidationError

from hosts.base.errors import ScaError
from hosts.base.files import read_text
from pipeline.base import ids
from pipeline.base.model import Model, first_fault
from pipeline.base.secrets import mask
from pipeline.base.text import counted, shorten
from pipeline.decisions.wording import checked
from pipeline.exchange.importing import Incoming
from pipeline.exchange.travelling import TravellingRule, Version
from pipeline.storage.ledger import Rule, RuleEvent
from pipeline.storage.records import Wording

_FAMILY = "session-correction-analysis/"
_LARGEST = 32 << 20
_FRONTMATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_Loader = yaml.BaseLoader
"""Reads every value as a string. The Node tool writes YAML 1.2, where `No` is not a boolean."""
_UNDECIDED = ("proposed", "approved", "publish_failed")


class _Lenient(Model):
    model_config = ConfigDict(extra="ignore")


class _Scope(_Lenient):
    kind: Literal["project", "user"]
    canonical_workspace: str = ""
    note: str | None = None


class _Rule(_Lenient):
    rule_id: str = Field(pattern=r"^rule-[0-9a-f]{16}$")
    title: str
    content: str
    applicable_scope: str | None = None
    target_kind: Literal["harness", "memory"] = "harness"
    scope: _Scope
    status: Literal["active", "revoked", "superseded"]
    accepted_at: AwareDatetime
    updated_at: AwareDatetime


class _Registry(_Lenient):
    form: Literal["session-correction-analysis/accepted-rules/v1"] = Field(alias="schema")
    rules: list[_Rule] = Field(default_factory=list)


class _Target(_Lenient):
    kind: Literal["harness", "memory"] = "harness"
    scope: Literal["project", "user"] = "project"
    path: str | None = None
    section: str | None = None


class _Candidate(_Lenient):
    id: str
    title: str
    status: str
    proposed_content: str
    applicable_scope: str | None = None
    trigger_condition: str | None = None
    exceptions: str | None = None
    not_applicable: str | None = None
    target: _Target = _Target()
    created_at: AwareDatetime


class _Record(_Lenient):
    """The frontmatter of a record's analyze.md or learning_candidates.md."""

    form: Literal["session-correction-analysis/v1"] = Field(alias="schema")
    workspace: str = ""
    candidates: list[_Candidate] = Field(default_factory=list)


M = TypeVar("M", bound=Model)


def _invalid(path: Path, cause: str) -> ScaError:
    message = f"{path} cannot be imported: {cause.rstrip('.')}."
    return ScaError("import_invalid", message, "Nothing was changed. Mend or move that file.")


def _load(path: Path, form: type[M]) -> M:
    if not (found := _FRONTMATTER.match(read_text(path, _LARGEST))):
        raise _invalid(path, "it does not start with frontmatter")
    try:
        # Aliases can expand a few hundred bytes to many megabytes, and that tool refuses them too.
        if "*" in found[1] and any(
            isinstance(t, yaml.AliasToken) for t in yaml.scan(found[1], _Loader)
        ):
            raise _invalid(path, "its frontmatter uses a YAML alias")
        return form.model_validate(yaml.load(found[1], _Loader))
    except ValidationError as error:
        raise _invalid(path, first_fault(error)) from None
    except (yaml.YAMLError, RecursionError):
        raise _invalid(path, "its frontmatter is not YAML") from None


def is_node_store(folder: Path) -> bool:
    first = [folder / "accepted_rules.md", *islice(folder.glob("records/*/analyze.md"), 20)]
    return any(re.search(rf"(?m)^schema: ['\"]?{_FAMILY}", _start_of(path)) for path in first)


def _start_of(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(1000)
    return ""


def _wording(path: Path, /, **fields: str | None) -> Wording:
    try:
        return checked(Wording.model_validate(fields))
    except ScaError as error:
        raise _invalid(
            path, f"“{shorten(mask(fields['title'] or ''), 40)}”: {error.message}"
        ) from None


def _add_rules(path: Path, incoming: Incoming) -> None:
    for each in _load(path, _Registry).rules if path.exists() else ():
        if each.scope.kind == "project" and not each.scope.canonical_workspace:
            raise _invalid(path, f"{each.rule_id} names no workspace")
        limits = each.applicable_scope or each.scope.note
        texts = {"title": each.title, "content": each.content, "applicable_scope": limits}
        wording = _wording(path, **texts, kind=each.target_kind, scope=each.scope.kind)
        first = Version(action="adopt", at=each.accepted_at, wording=wording)
        rule = TravellingRule(
            rule=each.rule_id, lesson=ids.lesson_id(each.rule_id), versions=[first]
        )
        if each.status != "active":
            rule.versions = [Version(action="revoke", at=each.updated_at, wording=wording)]
            rule.replaced = [first.event().id]
        incoming.rules.append(rule)
        incoming.folders[each.rule_id] = each.scope.canonical_workspace or str(Path.home())


def _undecided(path: Path, each: _Candidate, workspace: str) -> Rule:
    target, rule_id = each.target, ids.rule_id(path.parent.name, each.id)
    file = target.path
    if file and Path(file).is_relative_to(workspace):
        file = Path(file).relative_to(workspace).as_posix()
    texts = dict(each.model_dump(include={"title", "applicable_scope", "trigger_condition"}))
    texts["exceptions"] = "; ".join(filter(None, (each.exceptions, each.not_applicable))) or None
    texts |= dict(target) | {"content": each.proposed_content, "path": file}
    event = RuleEvent(action="add", at=each.created_at, version=1, wording=_wording(path, **texts))
    return Rule(
        rule_id=rule_id, lesson_id=ids.lesson_id(rule_id), project=workspace, history=[event]
    )


def read_node_store(folder: Path) -> Incoming:
    """Raise `import_invalid`, with the file and the cause, unless the whole store can be used."""
    if not is_node_store(folder):
        raise _invalid(folder, "it is not a store of the Node tool")
    incoming, left_out = Incoming(), Counter[str]()
    _add_rules(folder / "accepted_rules.md", incoming)
    for path in sorted(folder.glob("records/*/analyze.md")):
        # The Node tool and sca share a default folder, so skip the records that sca wrote.
        if "\nschema: sca-py/" in _start_of(path):
            continue
        listed = path.with_name("learning_candidates.md")
        left_out["session record"] += 1
        for each in _load(listed, _Record).candidates if listed.exists() else ():
            if ids.rule_id(path.parent.name, each.id) in incoming.folders:
                continue
            if each.status not in _UNDECIDED:
                left_out[f"{shorten(each.status, 20)} candidate"] += 1
            elif workspace := _workspace_of(path):
                incoming.undecided.append(_undecided(listed, each, workspace))
            else:
                left_out["projectless candidate"] += 1
    incoming.left_out = [counted(number, name) for name, number in left_out.items()]
    return incoming


@lru_cache(maxsize=1)
def _workspace_of(analysis: Path) -> str:
    return _load(analysis, _Record).workspace

"""Keeps each rule's last proposed guard, until the user approves it or another is proposed."""

from contextlib import suppress
from pathlib import Path

import msgspec

from hosts.base.errors import ScaError
from pipeline.base import durable, ids
from pipeline.guards.checks import read_guard
from pipeline.storage.guard import Guard
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root


def _path(root: Root, rule: Rule) -> Path:
    return root.runtime / "guards" / "proposals" / f"{rule.rule_id}.json"


def _mark(root: Root, rule: Rule) -> Path:
    """Return the path of an empty file that means a guard was requested for this rule text."""
    return _path(root, rule).with_suffix(f".{ids.digest_of(rule.wording.full_text)[:12]}.asked")


def was_asked_about(root: Root, rule: Rule) -> bool:
    return _mark(root, rule).exists()


def waiting_proposal(root: Root, rule: Rule) -> Guard | None:
    with suppress(ScaError, OSError):
        return read_guard(_path(root, rule)) if was_asked_about(root, rule) else None
    return None


def last_proposed(root: Root, rule: Rule) -> Guard:
    """Return the rule's last proposed guard, or else its last approved one."""
    path = _path(root, rule)
    if not path.is_file():
        if rule.approved_guard:
            return rule.approved_guard.guard
        step = f"Run `sca guard propose {rule.rule_id}`, or give --file."
        raise ScaError("guard_missing", f"No guard has been proposed for {rule.rule_id}.", step)
    return read_guard(path)


def remember(root: Root, rule: Rule, guard: Guard | None) -> None:
    path = _path(root, rule)
    with root.lock("guards"):
        root.make(path.parent)
        if guard is None:
            path.unlink(missing_ok=True)
        else:
            durable.write(path, msgspec.json.format(msgspec.json.encode(guard.public())) + b"\n")
        _mark(root, rule).touch(0o600)

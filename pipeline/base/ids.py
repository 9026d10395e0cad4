"""Digests, and the ids that are made from them."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterable

from hosts.base.errors import ScaError

TAG_DIGITS = 7
_PREFIX_DIGITS = 6
_NAMED_KIND = re.compile("^(rule|lesson)-")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(*parts: object) -> str:
    """The SHA-256 of a compact JSON array."""
    return digest(json.dumps(parts, ensure_ascii=False, separators=(",", ":")).encode())


def canonical(workspace: str) -> str:
    """Resolve symlinks. A path from Windows is kept as it is."""
    local = workspace.startswith("/") and "\0" not in workspace
    return os.path.realpath(workspace) if local else workspace


def record_id(host: str, workspace: str, session_id: str) -> str:
    return digest_of(host, canonical(workspace), session_id)


def rule_id(record: str, candidate: str) -> str:
    return f"rule-{digest_of(record, candidate)[:16]}"


def lesson_id(*origin: str) -> str:
    return f"lesson-{digest_of(*origin)[:12]}"


def fresh(kind: str) -> str:
    return f"{kind}-{uuid.uuid4().hex[:16]}"


def starting_with(given: str, known: Iterable[str]) -> list[str]:
    """The known ids that start with `given`, whose `rule-` or `lesson-` prefix is optional."""
    start = given.strip().lower()
    if len(_NAMED_KIND.sub("", start)) < _PREFIX_DIGITS:
        return []
    forms = (start, f"rule-{start}", f"lesson-{start}")
    return sorted({each for each in known if each.startswith(forms)})


def resolve(kind: str, given: str, known: Iterable[str], listed_by: str) -> str:
    """The one id that starts with the digits given."""
    matches = starting_with(given, known)
    step = f"Give {_PREFIX_DIGITS} or more digits of an id from `{listed_by}`."
    if not matches:
        raise ScaError(f"{kind}_not_found", f"No {kind} has the id {given!r}.", step)
    if len(matches) > 1:
        message = f"{given!r} starts {len(matches)} {kind} ids: {', '.join(matches[:3])}."
        raise ScaError("id_ambiguous", message, "Give more digits.")
    return matches[0]


def short_id(rule_id: str) -> str:
    """The short id that marks a rule in an instruction file. Commands accept it as the id."""
    return rule_id.removeprefix("rule-")[:TAG_DIGITS]

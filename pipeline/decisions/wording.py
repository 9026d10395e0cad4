"""Cleans and checks a rule's wording, whether a model or a person wrote it."""

from collections.abc import Collection, Mapping

from hosts.base.errors import ScaError
from pipeline.base.rule_paths import is_rule_path
from pipeline.base.secrets import mask
from pipeline.base.text import shorten, terms_in, visible
from pipeline.storage.records import MAX_RULE_CHARS, MAX_TITLE_CHARS, Wording

_MAX_QUALIFIER_CHARS = 1000
_LIMITS = {
    # A field's name in messages, and the fewest and the most characters that it may have.
    "content": ("rule", 1, MAX_RULE_CHARS),
    "title": ("title", 1, MAX_TITLE_CHARS),
    "applicable_scope": ("applicable_scope", 0, _MAX_QUALIFIER_CHARS),
    "trigger_condition": ("trigger_condition", 0, _MAX_QUALIFIER_CHARS),
    "exceptions": ("list of exceptions", 0, _MAX_QUALIFIER_CHARS),
    "path": ("path", 0, _MAX_QUALIFIER_CHARS),
    "section": ("section", 0, _MAX_QUALIFIER_CHARS),
}


def checked(wording: Wording, fields: Collection[str] = _LIMITS) -> Wording:
    """Return the wording with hidden text removed. Raise `ScaError` if it is invalid.

    Length limits apply only to `fields`, so that an overlong text stored by an older version does
    not block an edit to another field.
    """
    clean = wording.cleaned()
    for field, (name, fewest, most) in _LIMITS.items():
        length = len(getattr(clean, field) or "")
        if field in fields and not fewest <= length <= most:
            fault = f"has {length:,} characters, and the limit is {most:,}"
            message = f"The {name} {fault if length else 'is empty'}."
            raise ScaError("content_invalid", message, f"Give another {name}.")
    if "path" in fields and clean.path and not is_rule_path(clean.path):
        message = f"{clean.path!r} is not a Markdown file in the project."
        step = "Give a path such as docs/AGENTS.md, or '' for the usual files."
        raise ScaError("target_outside_project", message, step)
    if clean.folder and not is_rule_path(f"{clean.folder}/AGENTS.md"):
        message = f"{clean.folder!r} is not a folder in the project."
        raise ScaError("target_outside_project", message, "Give a folder such as apps/web.")
    if clean.folder and (clean.scope == "user" or clean.path):
        message = "A rule for a folder cannot also be user-wide, or have a file of its own."
        raise ScaError("content_invalid", message, "Give --folder '' to drop the folder.")
    if clean.scope != "local" and clean.with_texts(mask) != clean:
        message = "The rule holds what looks like a secret, and sca publishes none."
        step = "Name the variable or file that holds it instead, or give the rule --scope local."
        raise ScaError("secret_in_rule", message, step)
    return clean


def reworded(wording: Wording, edits: Mapping[str, str | None]) -> Wording:
    """The wording with these fields changed, cleaned and checked."""
    return checked(Wording.model_validate({**dict(wording), **edits}), edits)


def from_model(wording: Wording) -> Wording:
    """A model's wording, checked and with its secrets masked."""
    # Cleaning comes first, since an invisible character inside a secret would hide it.
    masked = wording.cleaned().with_texts(mask)
    # Drop an invalid path instead of asking the model again: the default files work as well.
    if masked.path and not is_rule_path(masked.path):
        masked.path = None
    return checked(masked)


def title_for(content: str) -> str:
    """Derive a default title from a rule's text."""
    return shorten(visible(content), MAX_TITLE_CHARS)


def with_demand_of(wording: Wording, other: Wording) -> str | None:
    """Join two rules' texts. Return None if the first already has half of the other's words."""
    theirs = terms_in(other.full_text)
    is_covered = 2 * len(theirs & terms_in(wording.full_text)) >= len(theirs)
    return None if is_covered else f"{wording.content}\n{other.full_text}"

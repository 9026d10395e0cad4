"""Names for host conversations, one small file each in sessions/."""

import re
from contextlib import suppress
from pathlib import Path

from pydantic import AwareDatetime, ConfigDict
from pydantic.alias_generators import to_camel

from hosts.base.errors import ScaError
from pipeline.base import durable
from pipeline.base.model import Model
from pipeline.storage.json_file import json_text, read_json
from pipeline.storage.root import Root

_NAME = re.compile(r"\w[\w.-]{0,63}")


class Alias(Model):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="allow"
    )

    name: str
    session_id: str
    cwd: str
    created_at: AwareDatetime
    updated_at: AwareDatetime
    agent: str | None = None
    record: str | None = None
    """The id of the record that the conversation is about. Such a conversation has no tools."""
    destination: str | None = None
    """Set if it was sent to the provider that the record's session used. Later turns go there."""


def alias_path(root: Root, name: str) -> Path:
    if not _NAME.fullmatch(name):
        step = "Use up to 64 letters, digits, `_`, `-` or `.`, starting with a letter or a digit."
        raise ScaError("alias_invalid", f"{name!r} cannot be a session name.", step)
    return root.sessions / f"{name}.json"


def load_alias(root: Root, name: str) -> Alias | None:
    path = alias_path(root, name)
    if not path.exists():
        return None
    try:
        return read_json("alias", path, Alias)
    except ValueError as cause:
        message = f"{path} is damaged: {cause}."
        raise ScaError("alias_damaged", message, f"Run `sca session rm {name}`.") from None


def save_alias(root: Root, alias: Alias) -> None:
    root.make(root.sessions)
    durable.write(alias_path(root, alias.name), json_text("alias", alias).encode())


def all_aliases(root: Root) -> list[Alias]:
    """Every alias whose file can be read."""
    aliases = []
    for path in sorted(root.sessions.glob("*.json")):
        with suppress(ScaError):
            aliases.append(load_alias(root, path.stem))
    return list(filter(None, aliases))


def no_such_alias(name: str) -> ScaError:
    return ScaError("alias_not_found", f"No session is named {name!r}.", "See `sca session ls`.")

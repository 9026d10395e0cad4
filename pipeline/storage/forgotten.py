"""forgotten.md: the records that the user deleted, and the keys of their messages.

A key is a digest, and holds no text. It finds the copy of a message in a fork of its session.
"""

import re
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.base import durable
from pipeline.storage.migrations import KINDS
from pipeline.storage.root import Root

_SCHEMA = KINDS["forgotten"].schema
_START = f"""---
schema: {_SCHEMA}
---

# Forgotten records

sca does not register these sessions. Delete a line to allow its session again.

"""


class Forgotten:
    def __init__(self, text: str = _START) -> None:
        self.text = text
        self.record_ids = frozenset(re.findall(r"\b[0-9a-f]{64}\b", text))

    @cached_property
    def message_keys(self) -> frozenset[str]:
        return frozenset(re.findall(r"\b[0-9a-f]{16}\b", self.text))


NOTHING = Forgotten()


@lru_cache(maxsize=1)
def _read(path: Path, *stamp: int) -> Forgotten:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    if not re.search(rf"^schema: {_SCHEMA}\s*$", text, re.MULTILINE):
        # Treating the file as empty would send the forgotten sessions to a model again.
        message = f"{path} is damaged or from another tool: its schema is not {_SCHEMA}."
        raise ScaError("forgotten_damaged", message, "Mend the file, or use another --data-root.")
    return Forgotten(text)


def load_forgotten(root: Root) -> Forgotten:
    """Load forgotten.md. The result is cached until the file changes."""
    if not root.forgotten.exists():
        return NOTHING
    status = root.forgotten.stat()
    return _read(root.forgotten, status.st_ino, status.st_size, status.st_ctime_ns)


def add_forgotten(root: Root, keys_by_record: Mapping[str, Collection[str]]) -> None:
    with root.lock("forgotten"):
        known = load_forgotten(root)
        lines = [
            " ".join(["-", record_id, *sorted(keys)]) + "\n"
            for record_id, keys in keys_by_record.items()
            if record_id not in known.record_ids
        ]
        if lines:
            text = known.text.removesuffix("\n") + "\n" + "".join(lines)
            durable.write(root.forgotten, text.encode())

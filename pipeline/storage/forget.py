"""Deletes records for good, and remembers their ids so that discovery leaves them out."""

import re

from hosts.errors import ScaError
from pipeline.base import durable
from pipeline.storage import store
from pipeline.storage.migrations import KINDS
from pipeline.storage.root import Root

_SCHEMA = KINDS["forgotten"].schema
_START = f"""---
schema: {_SCHEMA}
---

# Forgotten records

sca does not register these sessions. Delete a line to allow its session again.

"""


def _text(root: Root) -> str:
    if not root.forgotten.exists():
        return _START
    text = root.forgotten.read_text("utf-8-sig", "replace")
    if not re.search(rf"^schema: {_SCHEMA}\s*$", text, re.MULTILINE):
        # Going on would send the very sessions that the user wanted gone.
        message = f"{root.forgotten} is damaged or from another tool: its schema is not {_SCHEMA}."
        raise ScaError("forgotten_damaged", message, "Mend the file, or use another --data-root.")
    return text


def forgotten_ids(root: Root) -> set[str]:
    return set(re.findall(r"\b[0-9a-f]{64}\b", _text(root)))


def forget(root: Root, record_ids: list[str]) -> None:
    with root.lock("forgotten"):
        known = forgotten_ids(root)
        lines = "".join(f"- {record_id}\n" for record_id in record_ids if record_id not in known)
        durable.write(root.forgotten, (_text(root).removesuffix("\n") + "\n" + lines).encode())
    for record_id in record_ids:
        store.delete(root, record_id)
    # The cache holds titles and paths of the records that are gone.
    root.catalog.unlink(missing_ok=True)

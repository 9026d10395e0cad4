"""Removes the transcript text that killed processes left in runtime/."""

import shutil
import time
from contextlib import suppress

from hosts.base.errors import ScaError
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.forget import finish_forgetting

_DAY = 86400


def sweep(catalog: Catalog) -> None:
    """Delete leftover packets and call folders. The caller holds the drain lock."""
    root = catalog.root
    # Ignore a record that cannot be deleted: `forget` reported it, and drains must not fail on it.
    with suppress(ScaError, OSError):
        finish_forgetting(root)
    for folder in root.packets.glob("*"):
        if (entry := catalog.get(folder.name)) and entry.status != "running":
            with suppress(ScaError), store.locked(root, entry.id) as record:
                if record.header.lease is None:
                    store.drop_packets(root, entry.id)
    # Delete folders that are a day old, or that predate the last `forget` and so may contain a
    # forgotten session's text.
    forgot_at = root.forgotten.stat().st_mtime if root.forgotten.exists() else 0
    too_old = max(time.time() - _DAY, forgot_at)
    for folder in (*root.runtime.glob("calls/*"), *root.packets.glob("*")):
        with suppress(OSError):
            if not catalog.get(folder.name) and folder.stat().st_mtime < too_old:
                shutil.rmtree(folder)

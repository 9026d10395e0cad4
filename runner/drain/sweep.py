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
    # `forget` has reported a record that cannot be deleted. That must not fail each drain too.
    with suppress(ScaError, OSError):
        finish_forgetting(root)
    for folder in root.packets.glob("*"):
        if (entry := catalog.get(folder.name)) and entry.status != "running":
            with suppress(ScaError), store.locked(root, entry.id) as record:
                if record.header.lease is None:
                    store.drop_packets(root, entry.id)
    # Also delete those made before the last `forget`, which may hold a forgotten session's text.
    forgot_at = root.forgotten.stat().st_mtime if root.forgotten.exists() else 0
    too_old = max(time.time() - _DAY, forgot_at)
    for folder in (*root.runtime.glob("calls/*"), *root.packets.glob("*")):
        with suppress(OSError):
            if not catalog.get(folder.name) and folder.stat().st_mtime < too_old:
                shutil.rmtree(folder)

"""Finds the records that `sca forget` must delete, and the keys of their messages."""

from contextlib import suppress

from hosts.base.errors import ScaError
from pipeline.sessions.history import History
from pipeline.sessions.session import read_session
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.forget import forget, half_forgotten
from pipeline.storage.root import Root


def project_to_forget(catalog: Catalog, folder: str) -> list[str]:
    """The ids of a project's records, or else those of a `forget` that was cut short."""
    name = catalog.projects.of_folder(folder)
    record_ids = sorted(entry.id for entry in catalog.by_project().get(name, ()))
    if record_ids := record_ids or half_forgotten(catalog.root):
        return record_ids
    raise ScaError("record_not_found", f"The project {name} has no records.", "See `sca projects`.")


def _message_keys(root: Root, history: History, record_id: str) -> set[str]:
    """Collect the keys of a record's messages, both those stored and those in its transcript."""
    keys: set[str] = set()
    with suppress(ScaError):
        record = store.load(root, record_id)
        keys.update(record.analysis.recapped.keys, (each.key for each in record.analysis.receipts))
        keys.update(each.message.key for each in read_session(record, history.locate(record)).said)
    return keys


def forget_sessions(root: Root, record_ids: list[str]) -> list[str]:
    """Forget these records. Return the ids of others that analysed the same messages (forks)."""
    history = History()
    keys = {record_id: _message_keys(root, history, record_id) for record_id in record_ids}
    forget(root, record_ids, keys)
    gone = set[str]().union(*keys.values())
    entries = Catalog(root).entries() if gone else []
    return sorted(e.id for e in entries if not gone.isdisjoint(f"{e.keys} {e.recap_keys}".split()))

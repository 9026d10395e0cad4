"""`prepare` for an agent or a person who makes the model call themselves, with no drain."""

from hosts.agent import Usage
from hosts.errors import ScaError
from pipeline.analysis import attempts
from pipeline.analysis.prepare import Origins, Prepared, Preparer, Terms
from pipeline.sessions.history import History
from pipeline.storage.catalog import open_catalog
from pipeline.storage.root import Root


def prepare_by_hand(
    root: Root, record_id: str, terms: Terms, history: History, origins: Origins
) -> Prepared:
    """Only a missing transcript counts against the record, since no retry can mend that."""
    try:
        prepared = Preparer(root, open_catalog(root), terms, history, origins).prepare(record_id)
    except ScaError as error:
        if error.code == "transcript_missing":
            attempts.charge(root, record_id, None, error, Usage())
        raise
    if prepared is None:
        message = f"Record {record_id[:12]} is complete: none of its messages needs analysis."
        raise ScaError("nothing_to_analyze", message, f"See `sca review {record_id[:12]}`.")
    return prepared

"""The pipeline in this process, for property tests that try hundreds of cases."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from hosts.base.agent import Usage
from hosts.transcripts import read_head
from pipeline.analysis.ingest import ingest
from pipeline.analysis.prepare import Preparer, Terms
from pipeline.sessions.register import Drafter, register
from pipeline.storage.catalog import Catalog
from pipeline.storage.projects.joining import Projects
from pipeline.storage.root import Root
from tests.support.agent import answer


@contextmanager
def scratch_root():
    with tempfile.TemporaryDirectory() as folder:
        yield Root(Path(folder))


def prepared(root, path, title=None):
    """The record's id and its packet, which is None if nothing needs a call."""
    draft = Drafter(Projects(), ()).draft(
        (str(path), 0, 0), read_head(path), "explicit_import", title
    )
    register(root, draft)
    lease = Preparer(Catalog(root), Terms("test", 96_000)).prepare(draft.id)
    return draft.id, lease and lease.packet.model_dump(mode="json")


def submit(root, packet, submission):
    data = json.dumps(submission).encode()
    return ingest(root, packet["record_id"], packet["run_id"], data, Usage())


def analysed(root, session, title=None):
    record_id, packet = prepared(root, session.save(root.path / f"{session.id}.jsonl"), title)
    submit(root, packet, answer(packet))
    return record_id

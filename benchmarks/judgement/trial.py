"""Takes one transcript through the real `prepare` and `ingest`, with one repair as in a drain."""

from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from pathlib import Path

from hosts.base.agent import Usage
from hosts.transcripts import read_head
from pipeline.analysis.ingest import Ingested, ingest
from pipeline.analysis.prepare import Preparer
from pipeline.sessions.history import History
from pipeline.sessions.register import Drafter, register
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import entry_of
from pipeline.storage.projects.joining import Projects
from pipeline.storage.records import Record
from runner.base.settings import Settings
from runner.drain.loop import drain_terms
from runner.model.call import Call
from runner.model.loop import CallLoop
from runner.model.routing import Router
from runner.model.tally import Tally


@dataclass
class Trial:
    record: Record
    lines: dict[str, int]
    """The line of each message, by its key."""
    packets: int = 0
    accepted_first_time: int = 0
    prompt_bytes: int = 0
    answer_bytes: int = 0
    failures: list[str] = field(default_factory=list)


def run_trial(catalog: Catalog, path: Path, settings: Settings) -> Trial:
    root = catalog.root
    draft = Drafter(Projects(), ()).draft((str(path), 0, 0), read_head(path), "explicit_import")
    record, _ = register(root, draft)
    preparer = Preparer(catalog, drain_terms(settings), History(lambda host: ()))
    session = preparer.read(record)
    trial = Trial(record, {s.message.key: session.events[s.index].line for s in session.said})

    def accept(run_id: str, answer: bytes, usage: Usage) -> Ingested:
        trial.answer_bytes += len(answer)
        return ingest(root, record.id, run_id, answer, usage)

    def plan() -> Call[Ingested] | None:
        ready = preparer.prepare(record.id)
        return Call(ready.packet, partial(accept, ready.packet.run_id)) if ready else None

    loop = CallLoop(root, settings, Router(root, settings), Tally())
    for outcome in loop.run(loop.router.route(entry_of(record)), repeat(plan)):
        if outcome.call is None:
            break
        trial.packets += 1
        trial.accepted_first_time += outcome.requests == 1 and not outcome.error
        trial.prompt_bytes += outcome.requests * len(outcome.call.question.whole_prompt().encode())
        trial.failures += [outcome.error.message] if outcome.error else []
    catalog.update(record.id)
    trial.record = store.load(root, record.id)
    return trial

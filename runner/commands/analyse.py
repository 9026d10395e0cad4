"""`prepare` writes a prompt and `ingest` stores the answer, for an agent that answers it itself."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from hosts.base.agent import Usage
from hosts.base.errors import ScaError
from hosts.base.files import MAX_SMALL_BYTES, read_start
from pipeline.analysis import attempts
from pipeline.analysis.ingest import ingest
from pipeline.analysis.prepare import LEASE, Preparer, Terms
from pipeline.base.text import counted
from pipeline.decisions.lookup import session_record
from runner.base.output import Result
from runner.base.settings import load_settings
from runner.commands.common import Invocation, RecordId, command, group
from runner.model.routing import Router

app = group()
_MILLISECOND = timedelta(milliseconds=1)


@command(app)
def prepare(
    call: Invocation,
    record: RecordId,
    owner: Annotated[str, typer.Option(metavar="NAME", help="Who takes the lease.")] = "manual",
    ttl_ms: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**11, help="How long the lease lasts.")
    ] = LEASE // _MILLISECOND,
    max_bytes: Annotated[
        str | None, typer.Option(metavar="N", help="The evidence in the packet. Default: 96k.")
    ] = None,
) -> Result:
    """Lease a record, and write the prompt for its next messages."""
    root, settings = call.root, load_settings(call.root, {"max_bytes": max_bytes})
    record_id = session_record(call.catalog, record)
    ttl = ttl_ms * _MILLISECOND
    terms = Terms(owner, settings.max_bytes, settings.exclude, settings.rule_language, ttl)
    router = Router(root, settings)
    try:
        prepared = Preparer(call.catalog, terms, router.history, router).prepare(record_id)
    except ScaError as error:
        # Only a missing transcript counts as a failed attempt, since retrying cannot fix it.
        if error.code == "transcript_missing":
            attempts.charge(root, record_id, None, error, Usage())
        raise
    if prepared is None:
        message = f"Record {record_id[:12]} is complete: none of its messages needs analysis."
        raise ScaError("nothing_to_analyze", message, f"See `sca review {record_id[:12]}`.")
    packet = prepared.packet
    data = {
        "record_id": record_id,
        "run_id": packet.run_id,
        "packet_path": prepared.packet_path,
        "prompt_path": prepared.prompt_path,
        "coverage": packet.coverage,
        "lease_expires_at": prepared.expires_at,
        "known_lessons_omitted": packet.known_lessons_omitted,
    }
    text = (
        f"Answer {prepared.prompt_path}\n"
        f"Then run: sca ingest {record_id[:12]} --run {packet.run_id} --submission FILE"
    )
    return Result(data, lambda screen: screen.verbatim(text))


@command(app, "ingest")
def ingest_command(
    call: Invocation,
    record: RecordId,
    run: Annotated[str, typer.Option(metavar="ID", help="The run_id from `prepare`.")],
    submission: Annotated[str, typer.Option(metavar="FILE", help="The answer, or - for stdin.")],
) -> Result:
    """Check an answer against its packet, and commit it."""
    record_id = session_record(call.catalog, record)
    answer = read_start(Path(submission), MAX_SMALL_BYTES)
    result = ingest(call.root, record_id, run, answer, Usage())
    status = result.record.header.analysis_status
    data = {
        "record_id": record_id,
        "analysis_status": status,
        "episode_ids": [each.id for each in result.episodes],
        "new_candidate_ids": [each.id for each in result.candidates],
        "duplicate": result.duplicate,
        "revision": result.record.header.revision,
    }
    counts = counted(len(result.episodes), "episode")
    counts += f", {counted(len(result.candidates), 'candidate')}"
    line = f"{'Already accepted' if result.duplicate else 'Accepted'}: {counts}. It is {status}."
    return Result(data, lambda screen: screen.say(line))

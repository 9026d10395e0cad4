"""Takes one transcript through the real `prepare` and `ingest`, with one repair as in a drain."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.judgement.answer_folder import answer_in
from hosts.agent import Agent, AgentCall, CallFailed, Reply, Usage, json_in
from hosts.command import whole_prompt
from hosts.transcripts import read_head
from pipeline.analysis.checks import Refused
from pipeline.analysis.ingest import ingest
from pipeline.analysis.prepare import Prepared, Preparer
from pipeline.sessions.history import History
from pipeline.sessions.register import Drafter, register
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.projects.joining import Projects
from pipeline.storage.records import Record
from pipeline.storage.root import Root
from runner.agents import call_folder
from runner.drain.caller import repair_prompt
from runner.drain.loop import drain_terms
from runner.settings import Settings
from skills import instructions


class AnswerFolder:
    """An agent that takes its answers from a folder, as answer_folder.py describes."""

    name = "answers"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def ask(self, request: AgentCall) -> Reply:
        prompt = whole_prompt(request.instructions or "", request.schema, request.prompt)
        return Reply(answer_in(self._folder, prompt))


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


def _answer(root: Root, trial: Trial, prepared: Prepared, agent: Agent, timeout: float) -> bool:
    packet = prepared.packet
    prompt, schema = packet.prompt(), packet.submission_schema
    for first in (True, False):
        with call_folder(root) as folder:
            request = AgentCall(
                prompt, folder, timeout, instructions(), schema, prepared.packet_path
            )
            answer = json_in(agent.ask(request).text) or ""
        trial.prompt_bytes += len(whole_prompt(instructions(), schema, prompt).encode())
        trial.answer_bytes += len(answer.encode())
        try:
            ingest(root, packet.record_id, packet.run_id, answer.encode(), Usage())
            trial.accepted_first_time += first
            return True
        except Refused as refusal:
            trial.failures.append(refusal.message)
            try:
                prompt = repair_prompt(prompt, answer, refusal)
            except ValueError:
                # A drain does not repair prose either.
                break
    return False


def run_trial(root: Root, path: Path, agents: dict[str, Agent], settings: Settings) -> Trial:
    head = read_head(path)
    draft = Drafter(Projects(), ()).draft((str(path), 0, 0), head, "explicit_import")
    record, _ = register(root, draft)
    preparer = Preparer(root, Catalog(root), drain_terms(settings), History(lambda host: ()))
    session = preparer.read(record)
    trial = Trial(record, {s.message.key: session.events[s.index].line for s in session.said})
    while prepared := preparer.prepare(record.id):
        trial.packets += 1
        try:
            if not _answer(root, trial, prepared, agents[head.host], settings.timeout):
                break
        except CallFailed as error:
            if error.blames_agent:
                raise
            trial.failures.append(error.message)
            break
        preparer.catalog.update(record.id)
    trial.record = store.load(root, record.id)
    return trial

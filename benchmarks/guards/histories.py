"""Labelled histories. Each is a folder with a host's home, such as `claude/`, and lessons.json."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from hosts.transcripts import read_head, read_transcript
from pipeline.analysis.proposal.packet import Quote
from pipeline.guards.backtest import SaidAt
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from runner.base.settings import default_settings
from runner.rules.history import CallHistory, read_history


class Said(msgspec.Struct):
    session: str
    """The start of the session's id."""
    line: int


class Lesson(msgspec.Struct):
    name: str
    rule: str
    messages: list[Said]
    guard: str | None = None
    """The labeller's idea of a guard. It selects the lesson, and the model is not shown it."""


class _Labels(msgspec.Struct):
    lessons: list[Lesson]


@dataclass(frozen=True)
class LabelledHistory:
    name: str
    lessons: list[Lesson]
    history: CallHistory

    def occasions(self, lesson: Lesson) -> Iterator[tuple[Quote, SaidAt]]:
        """Each labelled message, as sca's own reader sees it."""
        calls = {session.id: session.calls for session in self.history.sessions}
        for said in lesson.messages:
            entries = self.history.entries.values()
            entry = next(each for each in entries if each.session_id.startswith(said.session))
            path = Path(entry.files[0][0])
            for event in read_transcript(path, read_head(path)).events:
                if event.kind == "user_text" and event.line == said.line and event.at:
                    at = datetime.fromisoformat(event.at).timestamp()
                    quote = Quote(event.text, at, calls.get(entry.session_id, ()))
                    yield quote, SaidAt(entry.session_id, at)
                    break


def load_histories(folder: Path, root: Root) -> Iterator[LabelledHistory]:
    """Call this with a scratch HOME, or the user's own sessions are read too."""
    for labels in sorted(folder.resolve().glob("*/lessons.json")):
        homes = {host: {"homes": [str(labels.parent / host)]} for host in ("claude", "codex")}
        history = read_history(Catalog(root), default_settings(**homes), None, math.inf)
        lessons = msgspec.json.decode(labels.read_bytes(), type=_Labels).lessons
        yield LabelledHistory(labels.parent.name, [e for e in lessons if e.guard], history)

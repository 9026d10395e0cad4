"""The answer to a recap, and its checks."""

from collections.abc import Container, Iterator
from functools import cache

from pydantic import Field

from hosts.base.errors import ScaError
from pipeline.analysis.checks import AnyAnswer, Fault, Refused, parse_as
from pipeline.analysis.recap.packet import Batch
from pipeline.analysis.submission import RuleText, Scope, Title
from pipeline.base.model import Model
from pipeline.base.schema import compact_schema
from pipeline.base.text import shorten
from pipeline.decisions.wording import from_model
from pipeline.storage.records import Wording


class Pattern(Model):
    title: Title
    proposed_content: RuleText
    scope: Scope | None = None
    evidence: list[str] = Field(min_length=1)
    same_as: str | None = None
    written_as: str | None = None
    conflicts_with: str | None = None
    """A known lesson's id, or another pattern's title."""

    def wording(self) -> Wording:
        scope = self.scope or "project"
        return from_model(Wording(title=self.title, content=self.proposed_content, scope=scope))


class LessonNote(Model):
    id: str
    same_as: str | None = None
    conflicts_with: str | None = None
    written_as: str | None = None


class RecapAnswer(Model):
    patterns: list[Pattern]
    lesson_notes: list[LessonNote] | None = None


@cache
def recap_schema() -> dict[str, object]:
    return compact_schema(RecapAnswer)


def _unknown(at: str, known: Container[str], *given: str | None) -> Iterator[Fault]:
    for each in given:
        if each is not None and each not in known:
            yield Fault("evidence_not_found", at, f"The packet has no {shorten(each, 40)!r}.")


def _faults(answer: RecapAnswer, batch: Batch) -> Iterator[Fault]:
    lessons = {lesson.id for lesson in batch.packet.known_lessons}
    titles = {pattern.title for pattern in answer.patterns}
    for number, pattern in enumerate(answer.patterns):
        at = f"patterns[{number}]"
        try:
            pattern.wording()
        except ScaError as error:
            yield Fault("schema_invalid", at, error.message)
        yield from _unknown(f"{at}.evidence", batch.remarks, *pattern.evidence)
        yield from _unknown(f"{at}.same_as", lessons, pattern.same_as)
        yield from _unknown(f"{at}.written_as", batch.lines, pattern.written_as)
        yield from _unknown(f"{at}.conflicts_with", lessons | titles, pattern.conflicts_with)
    for number, note in enumerate(answer.lesson_notes or ()):
        at = f"lesson_notes[{number}]"
        yield from _unknown(at, lessons, note.id, note.same_as, note.conflicts_with)
        yield from _unknown(f"{at}.written_as", batch.lines, note.written_as)


def accepted_recap(data: bytes, batch: Batch) -> RecapAnswer:
    """The answer, if it has the right shape and every id in it exists."""
    if "processed_users" in parse_as(AnyAnswer, data).model_fields_set:
        # A repair would only be answered in the same way.
        fault = Fault("schema_invalid", "", "The agent answered a recap as if it were a session.")
        step = "Teach the agent command packets of kind `recap`, or set `recap = false`."
        raise Refused([fault], step)
    answer = parse_as(RecapAnswer, data)
    if faults := list(_faults(answer, batch)):
        raise Refused(faults)
    return answer

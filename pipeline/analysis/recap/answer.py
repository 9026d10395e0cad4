"""The answer to a recap, and its checks."""

from collections.abc import Collection, Container, Iterator
from functools import cache

from pydantic import Field

from hosts.base.errors import ScaError
from pipeline.analysis.checks import AnyAnswer, Fault, Refused, parse_as
from pipeline.analysis.recap.packet import Batch
from pipeline.analysis.submission import RuleText, Scope, Title
from pipeline.base.model import Model
from pipeline.base.schema import compact_schema
from pipeline.base.text import shorten
from pipeline.decisions.wording import from_model, title_for
from pipeline.storage.records import Wording


class Pattern(Model):
    title: Title
    proposed_content: RuleText
    scope: Scope | None = None
    evidence: list[str] = Field(min_length=1)
    same_as: str | None = None
    written_as: str | None = None
    conflicts_with: str | None = None
    """The id of a known lesson or of an instruction line, or another pattern's title."""

    def wording(self) -> Wording:
        scope = self.scope or "project"
        return from_model(Wording(title=self.title, content=self.proposed_content, scope=scope))


class LessonNote(Model):
    id: str
    same_as: str | None = None
    conflicts_with: str | None = None
    written_as: str | None = None
    title: Title | None = None
    proposed_content: RuleText | None = None

    def wording(self) -> Wording | None:
        """The improved wording that the note proposes, if any."""
        if not (content := self.proposed_content):
            return None
        return from_model(Wording(title=self.title or title_for(content), content=content))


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


def _faults(answer: RecapAnswer, batch: Batch, also_shown: Collection[str]) -> Iterator[Fault]:
    lessons = {lesson.id for lesson in batch.packet.known_lessons}
    rivals = {*lessons, *batch.lines, *(pattern.title for pattern in answer.patterns)}
    statements: dict[str, Pattern | LessonNote] = {
        **{f"patterns[{n}]": each for n, each in enumerate(answer.patterns)},
        **{f"lesson_notes[{n}]": each for n, each in enumerate(answer.lesson_notes or ())},
    }
    messages = {*batch.remarks, *also_shown}
    for at, said in statements.items():
        try:
            said.wording()
        except ScaError as error:
            yield Fault("schema_invalid", at, error.message)
        if isinstance(said, Pattern):
            yield from _unknown(f"{at}.evidence", messages, *said.evidence)
        else:
            yield from _unknown(f"{at}.id", lessons, said.id)
        yield from _unknown(f"{at}.same_as", lessons, said.same_as)
        yield from _unknown(f"{at}.written_as", batch.lines, said.written_as)
        yield from _unknown(f"{at}.conflicts_with", rivals, said.conflicts_with)


class OnlyKnowsSessions(Refused):
    """The custom agent command gave a session answer to a recap, so retrying is useless."""

    def __init__(self) -> None:
        fault = Fault("schema_invalid", "", "The agent answered a recap as if it were a session.")
        step = "Teach the agent command packets of kind `recap`, or set `recap = false`."
        super().__init__([fault], step)


def accepted_recap(data: bytes, batch: Batch, also_shown: Collection[str] = ()) -> RecapAnswer:
    """Parse a recap's answer. Raise `Refused` if it is malformed or cites an unknown id.

    `also_shown` has the ids of other evidence in the call. Citations of those are silently dropped.
    """
    if "processed_users" in parse_as(AnyAnswer, data).model_fields_set:
        raise OnlyKnowsSessions
    answer = parse_as(RecapAnswer, data)
    if faults := list(_faults(answer, batch, also_shown)):
        raise Refused(faults)
    for pattern in answer.patterns:
        pattern.evidence = [each for each in pattern.evidence if each in batch.remarks]
    answer.patterns = [each for each in answer.patterns if each.evidence]
    return answer

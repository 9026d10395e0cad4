"""Validates a model's answer (a submission) against the packet that it was shown."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError

from hosts.base.errors import ScaError
from pipeline.analysis.brief import brief_path, expanded
from pipeline.analysis.known_lessons import title_key
from pipeline.analysis.packet import Packet
from pipeline.analysis.submission import MAX_BYTES, BriefSubmission, Proposal, Submission, Target
from pipeline.base.model import Model, path_of
from pipeline.base.text import folded, shorten
from pipeline.decisions.wording import from_model
from pipeline.storage.findings import Finding
from pipeline.storage.records import Wording

M = TypeVar("M", bound=Model)

MAX_LESSONS_OF_A_MESSAGE = 25
"""The most lessons from one message: enough for a pasted list of house rules."""
_ORDER = (
    "lease_expired",
    "packet_mismatch",
    "payload_too_large",
    "schema_invalid",
    "evidence_not_found",
    "citation_mismatch",
    "coverage_incomplete",
    "rework_unproven",
)


@dataclass(frozen=True)
class Fault:
    code: str
    path: str
    message: str


class Refused(ScaError):
    """A submission that failed a check. Its code is that of the first check that failed."""

    def __init__(self, faults: list[Fault], next_step: str | None = None) -> None:
        self.faults = sorted(faults, key=lambda fault: _ORDER.index(fault.code))
        first = self.faults[0]
        more = f" ({len(faults) - 1} more in `faults`.)" if len(faults) > 1 else ""
        message = f"{first.path}: {first.message}{more}" if first.path else first.message + more
        step = next_step or "Correct the submission, and ingest it with the same --run."
        super().__init__(first.code, message, step, retryable=next_step is None)

    def describe(self) -> dict[str, object]:
        return super().describe() | {"faults": [asdict(fault) for fault in self.faults]}


def _blank_as_null(value: object, schema: dict[str, Any], parts: dict[str, Any]) -> object:
    """Replace "" with None wherever the schema allows null. Local models confuse the two."""
    options = [
        parts.get(each.get("$ref", "").rpartition("/")[2], each)
        for each in schema.get("anyOf", [schema])
    ]
    if value == "" and {"type": "null"} in options:
        return None
    if isinstance(value, list):
        return [_blank_as_null(each, options[0].get("items", {}), parts) for each in value]
    if isinstance(value, dict):
        known = options[0].get("properties", {})
        return {key: _blank_as_null(each, known.get(key, {}), parts) for key, each in value.items()}
    return value


def _validate(form: type[M], text: str) -> M:
    if '""' in text:
        with suppress(ValueError, RecursionError):
            schema = form.model_json_schema()
            text = json.dumps(_blank_as_null(json.loads(text), schema, schema.get("$defs", {})))
    return form.model_validate_json(text, strict=True)


def parse_as(form: type[M], data: bytes) -> M:
    """Parse an answer of any kind. Raise `Refused` if it is too large or has the wrong shape."""
    if len(data) > MAX_BYTES:
        message = f"The submission is over the limit of {MAX_BYTES >> 10} KiB."
        raise Refused([Fault("payload_too_large", "", message)])
    try:
        return _validate(form, data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refused([Fault("schema_invalid", "", "The submission is not UTF-8.")]) from None
    except ValidationError as error:
        faults = [
            Fault("schema_invalid", path_of(e["loc"]), f"{e['msg']}.") for e in error.errors()
        ]
        raise Refused(faults) from None


class AnyAnswer(Model):
    """A JSON object, read only to see which keys it has."""

    model_config = ConfigDict(extra="allow")


def _is_brief(data: bytes) -> bool:
    return not parse_as(AnyAnswer, data).model_fields_set.isdisjoint(("reviewed", "uncertain"))


def parse(data: bytes, packet: Packet | None = None) -> Submission:
    """Parse the answer to a session packet, in the brief form or the full one."""
    if _is_brief(data):
        return expanded(parse_as(BriefSubmission, data), packet)
    return parse_as(Submission, data)


def accepted(data: bytes, packet: Packet) -> Submission:
    """Parse and check an answer. Error paths use the field names of its form, brief or full."""
    submission = parse(data, packet)
    try:
        check(submission, packet)
    except Refused as refusal:
        if not _is_brief(data):
            raise
        faults = (replace(each, path=brief_path(each.path)) for each in refusal.faults)
        raise Refused(list(dict.fromkeys(faults))) from None
    return submission


def wording_of(proposal: Proposal) -> Wording:
    """The wording that a proposal is stored with. Raises `content_invalid` if it breaks a limit."""
    target = proposal.target or Target(kind="harness", scope="project")
    wording = Wording(
        title=proposal.title,
        content=proposal.proposed_content,
        applicable_scope=proposal.applicable_scope,
        trigger_condition=proposal.trigger_condition,
        exceptions=proposal.exceptions,
        kind=target.kind,
        scope=target.scope,
        path=target.path,
        section=target.section,
    )
    return from_model(wording)


def check(submission: Submission, packet: Packet) -> None:
    checker = _Checker(packet)
    faults = [*checker.coverage(submission), *checker.proposals(submission)]
    seen = set()
    for number, finding in enumerate(submission.episodes):
        at = f"episodes[{number}]"
        faults += checker.finding(at, finding)
        repeats = (each for each in submission.candidates if each.same_as)
        labelled = finding.correction.detected or finding.intervention.detected
        if not (labelled or any(each.rests_on(finding) for each in repeats)):
            faults.append(
                Fault("schema_invalid", at, "It is neither a correction nor an intervention.")
            )
        if (key := (finding.anchor_event_id, finding.issue_anchor)) in seen:
            faults.append(Fault("schema_invalid", at, "It repeats an earlier episode."))
        seen.add(key)
    if faults:
        raise Refused(faults)


class _Checker:
    def __init__(self, packet: Packet) -> None:
        self._packet = packet
        self._place = {item.id: place for place, item in enumerate(packet.evidence)}
        self._edits = {signal.evidence_id: signal for signal in packet.edit_signals}

    def _exist(self, at: str, ids: list[str]) -> Iterator[Fault]:
        for each in ids:
            if each not in self._place:
                yield Fault("evidence_not_found", at, f"The packet has no {shorten(each, 40)!r}.")

    def coverage(self, submission: Submission) -> Iterator[Fault]:
        at = "processed_users"
        given = Counter(receipt.evidence_id for receipt in submission.processed_users)
        yield from self._exist(at, list(given))
        for each in self._packet.messages:
            if given[each] != 1:
                yield Fault("coverage_incomplete", at, f"{each} has {given[each]} receipts, not 1.")
        for each in given:
            if each in self._place and each not in self._packet.messages:
                yield Fault("coverage_incomplete", at, f"{each} is not in user_coverage.")

    def proposals(self, submission: Submission) -> Iterator[Fault]:
        lessons = {lesson.id for lesson in self._packet.known_lessons}
        distinct = {(c.source_episode_anchor, title_key(c.title)) for c in submission.candidates}
        for anchor, count in Counter(anchor for anchor, _ in distinct).items():
            if count > MAX_LESSONS_OF_A_MESSAGE:
                message = f"{anchor} has {count}. Keep its best {MAX_LESSONS_OF_A_MESSAGE} at most."
                yield Fault("schema_invalid", "candidates", message)
        for number, proposal in enumerate(submission.candidates):
            at = f"candidates[{number}]"
            try:
                wording_of(proposal)
            except ScaError as error:
                yield Fault("schema_invalid", at, error.message)
            # A reminder of a known lesson corrects nothing, and so has no episode.
            reminds = proposal.same_as and proposal.source_episode_anchor in self._packet.messages
            if not (reminds or any(map(proposal.rests_on, submission.episodes))):
                message = "No episode has this anchor (and this issue_anchor, if one is given)."
                yield Fault("schema_invalid", f"{at}.source_episode_anchor", message)
            yield from self._exist(f"{at}.evidence", proposal.evidence)
            if proposal.same_as is not None and proposal.same_as not in lessons:
                yield Fault("evidence_not_found", f"{at}.same_as", "It is not in known_lessons.")

    def finding(self, at: str, finding: Finding) -> Iterator[Fault]:
        for name, cited in finding.cited().items():
            yield from self._exist(f"{at}.{name}", cited)
        yield from self._quotes(at, finding)
        if finding.anchor_event_id in self._place:
            anchor = self._place[finding.anchor_event_id]
            yield from self._order(f"{at}.correction", finding, anchor)
            yield from self._rework(f"{at}.correction.rework", finding, anchor)

    def _quotes(self, at: str, finding: Finding) -> Iterator[Fault]:
        anchor = finding.anchor_event_id
        if anchor in self._place and anchor not in self._packet.messages:
            message = f"{anchor} is not a human message in user_coverage."
            yield Fault("citation_mismatch", f"{at}.anchor_event_id", message)
        if all(citation.evidence_id != anchor for citation in finding.citations):
            yield Fault("citation_mismatch", f"{at}.citations", "None of them quotes the anchor.")
        for number, citation in enumerate(finding.citations):
            place, quote = self._place.get(citation.evidence_id), folded(citation.quote)
            if place is not None and not (
                quote and quote in folded(self._packet.evidence[place].excerpt)
            ):
                message = f"It is empty, or not in {citation.evidence_id} word for word."
                yield Fault("citation_mismatch", f"{at}.citations[{number}].quote", message)

    def _order(self, at: str, finding: Finding, anchor: int) -> Iterator[Fault]:
        for name, cited, side in (
            ("prior_agent_behavior", finding.correction.prior_agent_behavior, -1),
            ("agent_behavior_after", finding.correction.agent_behavior_after, 1),
        ):
            for each in cited:
                if each in self._place and (self._place[each] - anchor) * side <= 0:
                    message = f"{each} is not {'after' if side > 0 else 'before'} the anchor."
                    yield Fault("schema_invalid", f"{at}.{name}", message)

    def _rework(self, at: str, finding: Finding, anchor: int) -> Iterator[Fault]:
        rework = finding.correction.rework
        if rework is None or rework.outcome == "unknown":
            return
        if rework.outcome == "none":
            if any(self._edits[each].success is None for each in self._edits_beside(anchor)):
                message = "An edit beside this message has no known outcome, so say unknown."
                yield Fault("rework_unproven", at, message)
            return
        done = [
            edit for each in rework.evidence if (edit := self._edits.get(each)) and edit.success
        ]
        before = {edit.path for edit in done if self._place[edit.evidence_id] < anchor}
        if not any(e.path in before and self._place[e.evidence_id] > anchor for e in done):
            message = "It needs successful edits to one path before and after the anchor."
            yield Fault("rework_unproven", at, message)

    def _edits_beside(self, anchor: int) -> Iterator[str]:
        evidence = self._packet.evidence
        for side in (reversed(evidence[:anchor]), evidence[anchor + 1 :]):
            for item in side:
                if item.kind == "user_text":
                    break
                if item.id in self._edits:
                    yield item.id

"""Compares what an agent found with the labels."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.judgement.labels import Case, Label
from benchmarks.judgement.trial import Trial


@dataclass(frozen=True)
class Judged:
    label: Label
    correction: bool
    candidate: bool
    linked: bool


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "none"


def _judged(case: Case, trial: Trial) -> list[Judged]:
    record, lines = trial.record, trial.lines
    corrected = {
        lines[e.message.key] for e in record.analysis.episodes if e.finding.correction.detected
    }
    ruled = {lines[source.key] for each in record.candidates for source in each.sources}
    linked = {lines[s.key] for each in record.candidates if each.repeat for s in each.sources}
    return [
        Judged(label, label.line in corrected, label.line in ruled, label.line in linked)
        for label in case.human_messages or ()
    ]


def _rates(judged: list[Judged], pair: Callable[[Judged], tuple[bool, bool]]) -> dict[str, str]:
    pairs = [pair(each) for each in judged]
    right = pairs.count((True, True))
    return {
        "precision": share(right, sum(found for found, _ in pairs)),
        "recall": share(right, sum(wanted for _, wanted in pairs)),
    }


def _figures(results: list[tuple[Case, Trial]], borderline: bool) -> dict[str, object]:
    judged, rests = [], []
    for case, trial in results:
        kept = [each for each in _judged(case, trial) if borderline or not each.label.borderline]
        judged += kept
        labels = {each.label.line: each.label for each in kept}
        for candidate in trial.record.candidates:
            behind = [labels.get(trial.lines[source.key]) for source in candidate.sources]
            if any(behind):
                rests.append(any(label and label.durable for label in behind))
    return {
        "messages": len(judged),
        "corrections": _rates(judged, lambda j: (j.correction, j.label.correction)),
        "messages with a candidate": _rates(judged, lambda j: (j.candidate, j.label.durable)),
        "candidates that rest on a durable message": share(sum(rests), len(rests)),
    }


def score(results: list[tuple[Case, Trial]]) -> dict[str, object]:
    trials = [trial for _, trial in results]
    links = [j for result in results for j in _judged(*result) if j.label.repeat is not None]
    packets = sum(trial.packets for trial in trials)
    return {
        "transcripts": len(results),
        "without borderline": _figures(results, borderline=False),
        "with borderline": _figures(results, borderline=True),
        "linked as labelled": share(sum(j.linked == j.label.repeat for j in links), len(links)),
        "accepted first time": share(sum(trial.accepted_first_time for trial in trials), packets),
        "prompt bytes": sum(trial.prompt_bytes for trial in trials),
        "answer bytes": sum(trial.answer_bytes for trial in trials),
        "refusals and failures": [failure for trial in trials for failure in trial.failures],
    }


def details(results: list[tuple[Case, Trial]]) -> dict[str, object]:
    """The misses and the rules, to be read."""
    misses = [
        f"{case.file[-14:]}:{j.label.line} {name} {'missed' if wanted else 'extra'}: "
        + j.label.text[:200]
        for case, trial in results
        for j in _judged(case, trial)
        for name, found, wanted in (
            ("correction", j.correction, j.label.correction),
            ("candidate", j.candidate, j.label.durable),
        )
        if found != wanted and not j.label.borderline
    ]
    rules = [each.wording.full_text for _, trial in results for each in trial.record.candidates]
    return {"misses": misses, "rules": rules}

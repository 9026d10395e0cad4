"""Finds the user's messages that stated a lesson, and what the agent did just before each."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from hosts.base.errors import ScaError
from pipeline.base import git
from pipeline.base.text import folded, terms_in
from pipeline.decisions.lessons import Lesson, wording_of
from pipeline.storage import store
from pipeline.storage.records import Candidate, Evidence, Quoted, Record
from pipeline.storage.root import Root

_FEWEST_TERMS = 3
_ENOUGH_SHARED_TERMS = 3
_SESSIONS_COMPARED = 12


@dataclass(frozen=True)
class Saying:
    at: float
    host: str
    workspace: str
    quote: str
    record_id: str = ""
    issue: str = ""
    """What the agent had done, in a model's words. Empty if the message corrected nothing."""
    message: str = ""
    """The message that the quote is from."""
    before: tuple[Evidence, ...] = ()
    """The stored excerpts of the agent's turn before the message."""


def _exchange(evidence: list[Evidence], quote: str) -> tuple[str, tuple[Evidence, ...]]:
    """The message that holds a quote, and the agent's events that lead up to it."""
    for place, item in enumerate(evidence):
        if item.kind == "user_text" and folded(quote) in folded(item.excerpt):
            turn = takewhile(lambda each: each.kind != "user_text", reversed(evidence[:place]))
            return item.excerpt, tuple(turn)[::-1]
    return quote, ()


def _saying(record: Record, candidate: Candidate, source: Quoted) -> Saying:
    # A candidate from `sca recap` has no episode id, so find its episode (correction) by message.
    episodes = [each for each in record.analysis.episodes if each.message.key == source.key]
    episode = min(episodes, key=lambda each: each.id != source.episode_id, default=None)
    message, before = _exchange(candidate.evidence, source.quote)
    if episode:
        message, cited = _exchange(episode.evidence, episode.quote)
        before = cited or before
    return Saying(
        source.at.timestamp(),
        record.header.source,
        record.header.workspace,
        source.quote,
        record.id,
        episode.finding.issue_anchor if episode else "",
        message,
        before,
    )


def _in_record(record: Record, lesson: Lesson, keys: set[str]) -> Iterator[Saying]:
    own = {mention.id for entry, mention in lesson.members if entry.id == record.id}
    sources = {
        source.key: (candidate, source)
        for candidate in reversed(record.candidates)
        if candidate.id in own
        for source in candidate.sources
    }
    return (_saying(record, *sources[key]) for key in sorted(keys & sources.keys()))


def sayings_of(root: Root, lesson: Lesson, keys: Collection[str] | None = None) -> list[Saying]:
    """Return the lesson's messages with these keys (all if `keys` is None), oldest first."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for key, (record_id, _) in lesson.messages(retired=keys is not None).items():
        if keys is None or key in keys:
            wanted[record_id].add(key)
    found: list[Saying] = []
    for record_id, own in wanted.items():
        # A record may be forgotten while the others are read.
        with suppress(ScaError):
            found += _in_record(store.load(root, record_id), lesson, own)
    return sorted(found, key=lambda each: each.at)


def is_terse(quote: str) -> bool:
    return len(terms_in(quote)) < _FEWEST_TERMS


def clearest_sayings(
    root: Root, lesson: Lesson, messages: dict[str, tuple[str, float]], most: int
) -> list[Saying]:
    """Return the clearest message from each of up to `most` sessions, oldest first.

    The clearest is the one that shares the most words with the rule. Ties go to the latest.
    """
    by_time = sorted(messages.items(), key=lambda each: -each[1][1])
    latest = list(dict.fromkeys(record for _, (record, _) in by_time))[:_SESSIONS_COMPARED]
    wanted = terms_in(f"{lesson.title} {wording_of(root, lesson).content}")

    def clarity(saying: Saying) -> tuple[bool, int, float]:
        shared = len(terms_in(saying.quote) & wanted)
        return not is_terse(saying.quote), min(shared, _ENOUGH_SHARED_TERMS), saying.at

    said = sayings_of(root, lesson, [key for key, (record, _) in by_time if record in latest])
    best = {each.record_id: each for each in sorted(said, key=clarity)}
    return sorted(sorted(best.values(), key=clarity)[-most:], key=lambda each: each.at)


def folder_of(root: Root, lesson: Lesson) -> str | None:
    """Return the deepest subfolder containing the agent's work each time the lesson was stated."""
    places = []
    for entry, mention in lesson.live():
        with suppress(ScaError):
            candidates = store.load(root, entry.id).candidates
            top = git.top_of(entry.workspace) or entry.workspace
            worked_in = next(each for each in candidates if each.id == mention.id).folders
            places += [os.path.relpath(each or entry.workspace, top) for each in worked_in or [""]]
    common = os.path.commonpath(places) if len(lesson.messages()) > 1 and places else ""
    is_there = (
        common and not common.startswith(".") and Path(lesson.lead[0].project, common).is_dir()
    )
    return common if is_there else None

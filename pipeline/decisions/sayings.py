"""What the user said of a lesson, with what the agent had done just before."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from hosts.base.errors import ScaError
from pipeline.base.text import folded
from pipeline.decisions.lessons import Lesson
from pipeline.storage import store
from pipeline.storage.records import Candidate, Evidence, Quoted, Record
from pipeline.storage.root import Root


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
    """What the record keeps of the agent's turn before it."""


def _exchange(evidence: list[Evidence], quote: str) -> tuple[str, tuple[Evidence, ...]]:
    """The message that holds a quote, and the agent's events that lead up to it."""
    for place, item in enumerate(evidence):
        if item.kind == "user_text" and folded(quote) in folded(item.excerpt):
            turn = takewhile(lambda each: each.kind != "user_text", reversed(evidence[:place]))
            return item.excerpt, tuple(turn)[::-1]
    return quote, ()


def _saying(record: Record, candidate: Candidate, source: Quoted) -> Saying:
    # A recap's candidate names no episode, but a drain may have found one in the same message.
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
    """The lesson's messages that have these keys, or with None all of them. Oldest first."""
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


def latest_sayings(
    root: Root, lesson: Lesson, messages: dict[str, tuple[str, float]], most: int
) -> list[Saying]:
    """Of these messages, the first in each of the latest `most` sessions."""
    first: dict[str, str] = {}
    for key, (record_id, _) in sorted(messages.items(), key=lambda each: each[1][1]):
        first.setdefault(record_id, key)
    return sayings_of(root, lesson, list(first.values())[-most:])

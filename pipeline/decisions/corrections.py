"""Lists and searches episodes (times the user corrected or stopped the agent) and their lessons."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hosts.base.errors import ScaError
from pipeline.base.text import folded
from pipeline.decisions.lessons import Lesson, gather, readable_rules
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.entries import Entry
from pipeline.storage.records import Episode, Record


@dataclass(frozen=True)
class EpisodeBrief:
    """One time that the user corrected or stopped the agent."""

    at: datetime
    quote: str
    issue: str
    """What was wrong, in the model's words."""
    kind: Literal["correction", "intervention", "saying"]
    record_id: str
    episode_id: str | None
    """None for a message that was cited for a lesson, and has no episode."""
    project: str
    lesson_id: str | None
    rule_id: str | None
    """The lesson's rule, if that is active."""


@dataclass(frozen=True)
class Search:
    words: Sequence[str] = ()
    """Every word must occur in the user's message or in the model's description of it."""
    project: str | None = None
    since: float = 0
    unruled: bool = False
    """If true, return only episodes that led to no lesson."""


_LessonOf = dict[tuple[str, str], Lesson]
"""Maps (record id, candidate id) to the lesson, for each candidate that is not superseded."""


def _lesson_of(catalog: Catalog, entries: Iterable[Entry]) -> _LessonOf:
    lessons = gather(entries, readable_rules(catalog)).values()
    return {(entry.id, each.id): lesson for lesson in lessons for entry, each in lesson.live()}


def _brief(record: Record, project: str, episode: Episode, lesson_of: _LessonOf) -> EpisodeBrief:
    # A source with no episode id matches every episode in its message.
    lessons = (
        lesson_of.get((record.id, candidate.id))
        for candidate in record.candidates
        for source in candidate.sources
        if source.key == episode.message.key and source.episode_id in (episode.id, None)
    )
    lesson = max(filter(None, lessons), key=lambda each: each.state == "adopted", default=None)
    return EpisodeBrief(
        at=episode.message.at,
        quote=episode.quote,
        issue=episode.finding.issue_anchor,
        kind="correction" if episode.finding.correction.detected else "intervention",
        record_id=record.id,
        episode_id=episode.id,
        project=project,
        lesson_id=lesson.id if lesson else None,
        rule_id=_active_rule_id(lesson),
    )


def _active_rule_id(lesson: Lesson | None) -> str | None:
    return lesson.rule.rule_id if lesson and lesson.rule and lesson.state == "adopted" else None


def _sayings(
    record: Record, project: str, lesson_of: _LessonOf, words: Sequence[str]
) -> Iterator[EpisodeBrief]:
    """Yield the messages with these words that a candidate cites but that have no episode."""
    seen = {episode.message.key for episode in record.analysis.episodes}
    for candidate in record.candidates:
        lesson, title = lesson_of.get((record.id, candidate.id)), candidate.wording.title
        for source in candidate.sources:
            whole = (each.excerpt for each in candidate.evidence if source.quote in each.excerpt)
            if source.key not in seen and _has_words([source.quote, title, *whole], words):
                seen.add(source.key)
                where = record.id, None, project, lesson.id if lesson else None
                yield EpisodeBrief(
                    source.at, source.quote, title, "saying", *where, _active_rule_id(lesson)
                )


def _comparable(text: str) -> str:
    return folded(unicodedata.normalize("NFKC", text).casefold())


def _mentions(episode: Episode, words: Sequence[str]) -> bool:
    finding = episode.finding
    message = [each.excerpt for each in episode.evidence if each.id == finding.anchor_event_id]
    reasons = [
        each.explanation for each in (finding.correction, finding.intervention) if each.detected
    ]
    return _has_words([*message, finding.issue_anchor, *reasons], words)


def _has_words(texts: Iterable[str], words: Sequence[str]) -> bool:
    text = _comparable(" ".join(texts))
    return all(_comparable(word) in text for word in words)


def episodes_in(catalog: Catalog, record: Record) -> list[EpisodeBrief]:
    """One record's episodes, in order."""
    entry = catalog.entry_for(record)
    lesson_of = _lesson_of(catalog, [entry])
    return [_brief(record, entry.project, each, lesson_of) for each in record.analysis.episodes]


def find_corrections(catalog: Catalog, search: Search) -> list[EpisodeBrief]:
    """The episodes that the search asks for, newest first."""
    entries = [
        entry
        for entry in catalog.entries()
        if (entry.episode_keys or entry.mentions) and search.project in (None, entry.project)
        if entry.span and entry.span[1] >= search.since
    ]
    lesson_of = _lesson_of(catalog, entries)
    found = []
    for entry in entries:
        # A record may be forgotten while the others are read.
        with suppress(ScaError):
            record = store.load(catalog.root, entry.id)
            found += [
                _brief(record, entry.project, episode, lesson_of)
                for episode in record.analysis.episodes
                if _mentions(episode, search.words)
            ]
            found += _sayings(record, entry.project, lesson_of, search.words)
    found = [each for each in found if each.at.timestamp() >= search.since]
    found = [each for each in found if not (search.unruled and each.lesson_id)]
    return sorted(
        found, key=lambda each: (each.at, each.record_id, each.episode_id or ""), reverse=True
    )

"""Each time that the user said what a lesson says, in their own words."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from hosts.errors import ScaError
from pipeline.decisions.lessons import Lesson
from pipeline.decisions.sayings import Saying
from pipeline.storage import store
from pipeline.storage.root import Root


def timelines(root: Root, lessons: Iterable[Lesson]) -> dict[str, list[Saying]]:
    """Under each lesson's id, the messages that `stats` counts for it, oldest first."""
    # Grouped by record, so that each record is read once however many lessons it is behind.
    wanted: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for lesson in lessons:
        credited = lesson.messages(retired=True)
        for entry, mention in lesson.members:
            for key, _ in mention.messages:
                if credited.pop(key, None):
                    wanted[entry.id].append((lesson.id, mention.id, key))
    found: dict[str, list[Saying]] = defaultdict(list)
    for record_id, messages in wanted.items():
        # A record may be forgotten while the others are read.
        with suppress(ScaError):
            record = store.load(root, record_id)
            sources = {(c.id, each.key): each for c in record.candidates for each in c.sources}
            host, workspace = record.header.source, record.header.workspace
            for lesson_id, candidate_id, key in messages:
                if source := sources.get((candidate_id, key)):
                    saying = Saying(source.at.timestamp(), host, workspace, source.quote)
                    found[lesson_id].append(saying)
    return {name: sorted(said, key=lambda each: each.at) for name, said in found.items()}

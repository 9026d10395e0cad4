"""Deletes records for good, with every copy of their text that sca has made.

1. The records are listed in forgotten.md: the commit point. The catalog leaves them out from then.
2. runtime/ is cleared, and projects.md loses the folders that only they needed.
3. Their folders are deleted. Until that is done, the next drain or `forget` repeats 2 and 3.
"""

import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.files import text_or_nothing
from pipeline.storage import store
from pipeline.storage.catalog import Catalog
from pipeline.storage.forgotten import add_forgotten, load_forgotten
from pipeline.storage.ledger import load_ledger, stored_ledger
from pipeline.storage.projects.notes import NOTES
from pipeline.storage.projects.places import Place
from pipeline.storage.recap_journal import finish_recap
from pipeline.storage.records import ANALYZE, CANDIDATES
from pipeline.storage.root import Root

_KEPT = {"locks", "logs", "state.json", "accepted_rules.md", "guards", "conversations"}
"""What `forget` keeps of runtime/. Files in guards/ that name a forgotten lesson still go."""
_KEY_OR_LESSON = re.compile(r"\b(?:[0-9a-f]{16}|lesson-[0-9a-f]+)\b")


def check_ours(root: Root, record_id: str) -> None:
    """Raise if another tool or a newer sca wrote the record. A merely damaged record passes."""
    for form, name in ((ANALYZE, store.ANALYZE_FILE), (CANDIDATES, store.CANDIDATES_FILE)):
        path = root.records / record_id / name
        try:
            form.load(path)
        except ScaError as error:
            if error.code in ("schema_foreign", "schema_newer"):
                raise


def forget(
    root: Root, record_ids: list[str], message_keys: Mapping[str, Collection[str]] | None = None
) -> None:
    """Forget these records.

    `message_keys` has the keys of each one's messages, so that a fork's copies are withheld too.
    """
    for record_id in record_ids:
        check_ours(root, record_id)
    _note_places_of_rules(root)
    add_forgotten(root, {each: (message_keys or {}).get(each, ()) for each in record_ids})
    with ExitStack() as held:
        try:
            held.enter_context(root.lock("drain", wait=0))
        except ScaError:
            finish_forgetting(root, calls_in_flight=True)
        else:
            finish_forgetting(root)


def half_forgotten(root: Root) -> list[str]:
    """The records that are listed as forgotten and still have a folder, or the remains of one."""
    listed = load_forgotten(root).record_ids
    names = {path.name.lstrip(".") for path in root.records.glob("*")} if listed else set()
    return sorted(names & listed)


def finish_forgetting(root: Root, calls_in_flight: bool = False) -> None:
    """Delete the cached data and the folders of the records listed in forgotten.md.

    The caller holds the drain lock, or passes `calls_in_flight` if a running drain holds it.
    """
    if not (record_ids := half_forgotten(root)):
        return
    # A pending recap journal may quote these records, so apply it, which deletes it.
    with suppress(ScaError):
        finish_recap(root)
    lesson_ids: set[str] = set()
    for record_id in record_ids:
        check_ours(root, record_id)
        store.drop_packets(root, record_id)
        with suppress(ScaError):
            lesson_ids.update(each.lesson_id for each in store.load(root, record_id).candidates)
    # A running drain deletes its own packets and call folders as it finishes with them.
    _clear(root.runtime, {*_KEPT, root.packets.name, *["calls"] * calls_in_flight})
    if not calls_in_flight:
        _drop_packets_with(root, lesson_ids | load_forgotten(root).message_keys)
    for path in root.runtime.glob("guards/**/*.*"):
        # The hook's files may contain the text of a forgotten lesson that it offered as a rule.
        if not lesson_ids.isdisjoint(_KEY_OR_LESSON.findall(text_or_nothing(path))):
            path.unlink(missing_ok=True)
    _drop_unused_places(root)
    for record_id in record_ids:
        store.delete(root, record_id)


def _clear(folder: Path, kept: Collection[str]) -> None:
    for path in folder.glob("*"):
        if path.name.removeprefix(".").removesuffix(".sca-tmp") in kept:
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _drop_packets_with(root: Root, traces: Collection[str]) -> None:
    """Delete the packets that mention a lesson id or message key in `traces`, or have no record."""

    def is_clean(folder: Path) -> bool:
        texts = (path.read_text("utf-8", "replace") for path in folder.glob("*"))
        return not any(name in traces for text in texts for name in _KEY_OR_LESSON.findall(text))

    others = (each for each in root.packets.glob("*") if (root.records / each.name).is_dir())
    _clear(root.packets, {folder.name for folder in others if is_clean(folder)})


def _note_places_of_rules(root: Root) -> None:
    """Copy the remotes of rules' projects to projects.md, since their records may be deleted."""
    with suppress(ScaError):
        remotes = {rule.rule_id: rule.remote for rule in load_ledger(Catalog(root)).body.rules}
        stored = stored_ledger(root).body.rules
        places = {Place(r.project, remotes[r.rule_id]) for r in stored if remotes.get(r.rule_id)}
        with NOTES.changing(root) as notes:
            notes.places += sorted(places.difference(notes.places))


def _drop_unused_places(root: Root) -> None:
    """Remove from projects.md the folders that no record or rule needs. Merges are kept."""
    with suppress(ScaError), NOTES.changing(root) as notes:
        if notes.places or notes.worktrees:
            catalog = Catalog(root)
            project_of = catalog.projects.of_place
            used = {
                *catalog.by_project(),
                *(rule.project for rule in load_ledger(catalog).body.rules),
            }
            notes.places = [place for place in notes.places if project_of(place) in used]
            notes.worktrees = [w for w in notes.worktrees if project_of(w.repository) in used]

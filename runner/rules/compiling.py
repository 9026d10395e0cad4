"""Builds the hook's compiled file from the ledger, the waiting lessons and the projects."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.registry import HOSTS
from pipeline.base import durable
from pipeline.base.model import now
from pipeline.base.paths import is_present
from pipeline.base.text import counted, shorten
from pipeline.decisions.lessons import (
    Lesson,
    contradicted_line,
    gather,
    waiting_lessons,
    wording_of,
)
from pipeline.guards import checks
from pipeline.guards.compiled import (
    RECORD_SOURCES,
    RULES_BYTES,
    SOURCES,
    Compiled,
    CompiledProject,
    HookRule,
    Offer,
    compiled_path,
    stamps_of,
)
from pipeline.guards.patterns import CompiledGuard
from pipeline.guards.plain_words import message_for
from pipeline.guards.traces import MOST_OFFERS, offer_counts
from pipeline.publishing.survey import may_be_due
from pipeline.sessions.exclusion import included
from pipeline.storage.catalog import Catalog, open_catalog
from pipeline.storage.ledger import Rule, load_ledger
from pipeline.storage.projects.places import Place, place_of
from pipeline.storage.records import Wording
from pipeline.storage.root import Root
from pipeline.storage.team import teammates_rules_seen
from runner.base.settings import Settings, default_settings, load_settings
from runner.rules.hook_status import homes_without_prompt_entry
from runner.rules.trial import reach_of

_OFFER_CHARS = 600
_OFFERS_KEPT = 3
_RETIRED_FOR = timedelta(days=30)
"""For how long after a revocation the hook reports it to sessions that received the rule."""
_NOTHING = CompiledProject([], [], [], [], [])


def needs_hook(rule: Rule) -> bool:
    """Whether a rule needs the hook: it has a guard, or is an active local or folder rule."""
    is_in_no_file = rule.wording.scope == "local" or rule.wording.folder
    return rule.guard is not None or bool(rule.status == "active" and is_in_no_file)


def _guards(rules: Sequence[Rule], problems: list[str]) -> Iterator[CompiledGuard]:
    for rule in rules:
        if guard := rule.guard:
            message = message_for(guard, rule.rule_id, rule.wording.full_text)
            try:
                yield checks.compiled(guard, rule.rule_id, message, rule.wording.folder or "")
            except ScaError as error:
                problems.append(f"The guard of {rule.rule_id} is off. {error.message}")


def _loaded_in(host: str, folder: Path | None) -> set[Path]:
    with suppress(ScaError, OSError):
        if instructions := HOSTS[host].instructions():
            return {each.path for each in instructions.in_effect(folder)}
    return set()


def _hosts_with_it(rule: Rule, on: Sequence[str], loaded_in: Callable[..., set[Path]]) -> list[str]:
    """List the hosts to which the hook need not send this rule.

    Mostly, these are the hosts that load an instruction file with the rule's current text.
    """
    changed, is_user_wide = rule.history[-1].at, rule.wording.scope == "user"
    files = [Path(name) for name, at in rule.applied_to.items() if at >= changed]
    files += [Path(line.path) for line in filter(None, [rule.written])]
    if rule.from_team or not (files or rule.noted_line or may_be_due(rule)):
        return list(HOSTS)
    if rule.wording.scope == "local" and not rule.written:
        return []
    places = [(path, None if is_user_wide else path.parent) for path in files]
    loaders = [h for h in on if any(path.resolve() in loaded_in(h, at) for path, at in places)]
    return loaders + [host for host in HOSTS if files and host not in on]


def _rules(rules: Sequence[Rule], on: Sequence[str], problems: list[str]) -> Iterator[HookRule]:
    loaded_in = cache(_loaded_in)
    for rule in rules:
        wording = rule.wording
        if rule.status == "revoked" or wording.kind == "memory":
            continue
        hosts = _hosts_with_it(rule, on, loaded_in)
        if len(wording.full_text.encode()) > RULES_BYTES and not hosts:
            problems.append(
                f"{rule.rule_id} is too long for the hook, and does not reach the agent."
            )
        elif wording.folder or len(hosts) < len(HOSTS):
            yield HookRule(
                rule.rule_id, wording.digest, wording.full_text, wording.folder or "", hosts
            )


def _offer(root: Root, lesson: Lesson) -> Offer | None:
    (entry, mention), wording = lesson.lead, wording_of(root, lesson)
    if len(wording.full_text) > _OFFER_CHARS or wording.kind == "memory":
        return None
    said = f"{counted(len(lesson.messages()), 'time')}, in {lesson.sessions()} sessions"
    notice = (
        f"sca: you have said this {said}:\n{wording.full_text}\n"
        "Type `sca yes` to make it your rule in this project, or `sca no`."
    )
    own = Wording(title=wording.title, content=wording.full_text, scope="local")
    return Offer(lesson.id, notice, entry.id, mention.id, own.model_dump(exclude_defaults=True))


def _offers(catalog: Catalog, rules: Sequence[Rule], settings: Settings) -> dict[str, list[Offer]]:
    """Choose the next few lessons to offer in each project that is on this machine."""
    offers: dict[str, list[Offer]] = defaultdict(list)
    entries = included(catalog, catalog.entries(), settings.exclude) if settings.offers else []
    with offer_counts(str(catalog.root.path)) as counts:
        spent = {name for name, count in counts.items() if count >= MOST_OFFERS}
    lessons = gather(entries, [*rules, *teammates_rules_seen(catalog, rules)])
    for lesson in waiting_lessons(lessons.values()):
        project = lesson.lead[0].project
        is_plain = not (lesson.conflicts_with or lesson.written or lesson.rule)
        is_wanted = lesson.sessions() > 1 and is_plain and lesson.id not in spent
        if is_wanted and len(offers[project]) < _OFFERS_KEPT:
            with suppress(ScaError):
                if not contradicted_line(catalog.root, lesson):
                    offers[project] += filter(None, [_offer(catalog.root, lesson)])
    return {project: own for project, own in offers.items() if own}


def _whereabouts(
    project: str, rules: Sequence[Rule], catalog: Catalog
) -> tuple[list[str], list[str]]:
    """Return the local folders and the git remotes by which the hook recognises a project."""
    projects = catalog.projects
    known = {Place(project, rule.remote) for rule in rules} | set(projects.notes.places)
    for merge in projects.notes.merges:
        known |= {merge.source, merge.target}
    for entry in catalog.by_project().get(project, ()):
        known |= {Place(entry.workspace, entry.remote), Place(entry.stored_project, entry.remote)}
    present = filter(is_present, {place.path for place in known})
    own = [place_of(folder) for folder in present if projects.of_folder(folder) == project]
    # `place.path` is the enclosing checkout. Leave it out if it belongs to another project.
    folders = {place.path for place in own if projects.of_folder(place.path) == project}
    remotes = {
        place.remote
        for place in (*known, *own)
        if place.remote and projects.of_place(Place("", place.remote)) == project
    }
    return sorted(folders), sorted(remotes)


def _compile(root: Root) -> Compiled:
    # Stat the sources before reading them, so that a concurrent change makes the result stale.
    stamps = stamps_of(str(root.path), (*SOURCES, *RECORD_SOURCES))
    problems: list[str] = []
    try:
        catalog = open_catalog(root)
        rules = load_ledger(catalog).body.rules
    except ScaError as error:
        problems.append(f"No guard or local rule is in force. {error.message}")
        return Compiled(stamps, [], _NOTHING, {}, problems)
    settings = default_settings(offers=False)
    # If config.toml is unreadable, compile the guards with defaults. `doctor` reports the error.
    with suppress(ScaError):
        settings = load_settings(root)
    # Without its prompt entry a host would pass `sca yes` to the model, so offers wait for that.
    outdated = [str(home.hooks.file) for home in homes_without_prompt_entry(settings)]
    stamps |= stamps_of(str(root.path), outdated)
    offers = {} if outdated else _offers(catalog, rules, settings)
    by_project: dict[str | None, list[Rule]] = defaultdict(list, {name: [] for name in offers})
    for rule in rules:
        by_project[reach_of(rule)].append(rule)
    parts = {None: _NOTHING} | {
        project: CompiledProject(
            *_whereabouts(project, own, catalog) if project else ([], []),
            list(_guards(own, problems)),
            list(_rules(own, settings.hosts, problems)),
            offers.get(project or "", []),
        )
        for project, own in by_project.items()
    }
    everywhere = parts.pop(None)
    projects = [each for each in parts.values() if each.guards or each.rules or each.offers]
    # Watch .git/description too, to notice when a folder is replaced by another repository.
    descriptions = (f"{folder}/.git/description" for each in projects for folder in each.folders)
    stamps |= stamps_of(str(root.path), descriptions)
    lately = (r for r in rules if r.status == "revoked" and r.history[-1].at > now() - _RETIRED_FOR)
    retired = {rule.rule_id: shorten(rule.wording.content, 200) for rule in lately}
    return Compiled(stamps, projects, everywhere, retired, problems)


def rebuild(root: Root) -> Compiled:
    """Recompile the hook's rules, guards and offers, write them to disk, and return them."""
    path = Path(compiled_path(str(root.path)))
    with root.lock("guards"):
        compiled = _compile(root)
        root.make(path.parent)
        durable.write(path, compiled.encode(), sync=False)
    return compiled

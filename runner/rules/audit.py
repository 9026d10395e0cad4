"""The audit: how often the agent kept each line of a project's instruction files."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path

from pydantic import TypeAdapter

from hosts.base.agent import Usage
from hosts.base.errors import ScaError
from hosts.base.host import Host
from hosts.registry import HOSTS
from pipeline.analysis.audit import AuditPacket, audit_packet, guards_for_lines, in_calls
from pipeline.base import durable, ids
from pipeline.base.git_queries import line_times
from pipeline.decisions import rules
from pipeline.decisions.changes import Request
from pipeline.decisions.conduct import kept_in
from pipeline.decisions.wording import title_for
from pipeline.guards.backtest import Example, back_test
from pipeline.guards.checks import compiled
from pipeline.guards.plain_words import describe
from pipeline.publishing.own_lines import loaded_files, shown_lines
from pipeline.sessions.withheld import Withheld
from pipeline.storage.catalog import Catalog
from pipeline.storage.guard import Guard
from pipeline.storage.instruction_lines import usual_scope
from pipeline.storage.ledger import Rule
from pipeline.storage.records import InstructionLine, Wording
from runner.base.homes import homes_of
from runner.base.settings import Settings
from runner.model.call import Call
from runner.model.loop import CallLoop
from runner.model.routing import Route
from runner.rules.history import past_sessions
from runner.rules.places import place_for

MOST_LINES = 3000
_EXAMPLES = 3
_ANSWERS = TypeAdapter(dict[str, Guard | None])
_LIST_MARK = re.compile(r"^(?:[-+*>]|\d+[.)]|#+)\s+(?:\[[ x]\]\s+)?")


@dataclass
class AuditedLine:
    line: InstructionLine
    key: str
    """The cache key: the digest of the file's text, and the line number."""
    hosts: set[str]
    """The hosts that load this line's file. Only their sessions are counted."""
    folder: str = ""
    """For a file in a sub-folder of the checkout: that folder."""
    guard: Guard | None = None
    chances: int = 0
    kept: int = 0
    examples: list[Example] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.line.path}:{self.line.line}"

    def public(self) -> dict[str, object]:
        guard = self.guard and {"guard": self.guard.public(), "description": describe(self.guard)}
        counts = {"chances": self.chances, "kept": self.kept, "examples": self.examples}
        return {**dict(self.line), **counts, **(guard or {})}


class Audit:
    """Reads the files and the history. Only `ask` calls a model."""

    def __init__(self, catalog: Catalog, settings: Settings, folder: Path, since: float) -> None:
        self._catalog, self._settings = catalog, settings
        target = place_for(catalog, folder)
        self.project, self.checkout = target.project, target.checkout or folder
        self.history = past_sessions(catalog, settings, self.project, since)
        self._path = catalog.root.runtime / "audits" / f"{ids.digest_of(self.project)[:16]}.json"
        self._answers: dict[str, Guard | None] = {}
        with suppress(OSError, ValueError):
            self._answers = _ANSWERS.validate_json(self._path.read_bytes())
        homes = (host for name in settings.hosts for host in homes_of(settings, name))
        used = {each.entry.host for each in self.history.sessions} or set(settings.hosts)
        self.lines = list(self._read([host for host in homes if host.name in used]))
        if len(self.lines) > MOST_LINES:
            message = f"The instruction files have {len(self.lines):,} lines, over {MOST_LINES:,}."
            raise ScaError("payload_too_large", message, "Shorten them, or `exclude` some folders.")

    def _read(self, hosts: Sequence[Host]) -> Iterator[AuditedLine]:
        is_excluded = Withheld(self._settings.exclude).folder_test()
        at_the_top = {
            each.path
            for model in filter(None, (host.instructions() for host in hosts))
            for each in model.in_effect(self.checkout)
        }
        for path, (text, names) in loaded_files(hosts, self.checkout).items():
            is_nested = path not in at_the_top and self.checkout in path.parents
            parts = path.relative_to(self.checkout).parts[:-1] if is_nested else ()
            folder = "/".join(takewhile(lambda part: not part.startswith("."), parts))
            digest = ids.digest(text.encode())[:16]
            for number, shown in () if is_excluded(str(path)) else shown_lines(text):
                line = InstructionLine(path=str(path), line=number, text=shown)
                key = f"{digest}:{number}"
                yield AuditedLine(line, key, names, folder, self._answers.get(key))

    def _routes(self, loop: CallLoop) -> Iterator[tuple[Route, Collection[Path]]]:
        """Yield each agent to call, with the files it may be sent: those its host already loads."""
        entries = (each.entry for each in self.history.sessions)
        groups = loop.routes(entries, loop.tally.skipped)
        for route, own in sorted(groups, key=lambda group: -len(group[1])):
            hosts = {}
            for entry in own:
                named = (
                    "auto" if self._settings.agent_command else self._settings.agent_for(entry.host)
                )
                if host := HOSTS.get(named) or loop.router.host(entry):
                    hosts[host.home()] = host
            yield route, loaded_files(hosts.values(), self.checkout)

    def ask(self, loop: CallLoop, progress: Callable[[int, int], None]) -> None:
        """Get guards for the lines that have no answer yet. Raise `ScaError` if a call fails."""
        left = [each for each in self.lines if each.key not in self._answers]
        calls = []
        for route, files in self._routes(loop) if left else ():
            own = [each.line for each in left if Path(each.line.path) in files]
            left = [each for each in left if Path(each.line.path) not in files]
            calls += [(route, batch) for batch in in_calls(own, self._settings.max_bytes)]
        for number, (route, batch) in enumerate(calls):
            progress(number, len(calls))
            packet = audit_packet(batch, self.checkout)
            loop.ask(route, Call(packet, partial(self._keep, packet, batch), self.project))

    def _keep(
        self, packet: AuditPacket, batch: Sequence[InstructionLine], data: bytes, _: Usage
    ) -> None:
        by_place = {(each.line.path, each.line.line): each for each in self.lines}
        for line, guard in zip(batch, guards_for_lines(data, packet), strict=True):
            audited = by_place[line.path, line.line]
            self._answers[audited.key] = audited.guard = guard
        current = {e.key: self._answers[e.key] for e in self.lines if e.key in self._answers}
        with self._catalog.root.lock("audit"):
            self._catalog.root.make(self._path.parent)
            durable.write(self._path, _ANSWERS.dump_json(current), sync=False)

    def count(self) -> list[AuditedLine]:
        """Back-test every guard in one pass, and return the checked lines, worst first."""
        checked = {f"line{n}": each for n, each in enumerate(self.lines) if each.guard}
        guards = [
            compiled(e.guard, name, folder=e.folder) for name, e in checked.items() if e.guard
        ]
        replayed = self.history.replay(guards) if guards else []
        times = {path: line_times(Path(path)) for path in {e.line.path for e in checked.values()}}
        for name, each in checked.items():
            since = times[each.line.path].get(each.line.line, 0)
            own = [
                session._replace(hits=[hit for hit in session.hits if hit.at >= since])
                for session in replayed
                if session.host in each.hosts
            ]
            chances = {
                k: v for session in own for (g, k), v in session.conduct.items() if g == name
            }
            kept = kept_in(list(chances.values()), since)
            each.chances, each.kept = kept.chances, kept.kept
            each.examples = back_test(own, {name}, examples=_EXAMPLES).examples
        return sorted(checked.values(), key=lambda e: (e.kept - e.chances, e.kept, e.name))

    def find(self, given: str) -> AuditedLine:
        """Find a checked line by `FILE:LINE`."""
        name, _, number = given.rpartition(":")
        paths = {
            str((start / Path(name).expanduser()).resolve()) for start in (Path(), self.checkout)
        }
        for each in self.lines:
            if each.guard and each.line.path in paths and str(each.line.line) == number:
                return each
        step = "Run `sca audit`, and give a FILE:LINE from its list."
        raise ScaError("guard_missing", f"The audit has no guard for {given}.", step)

    def adopt(self, audited: AuditedLine) -> Rule:
        """Make a line a rule with its guard. `apply` does not write the line again."""
        text, catalog = _LIST_MARK.sub("", audited.line.text), self._catalog
        wording = Wording(title=title_for(text), content=text, folder=audited.folder or None)
        wording.scope = usual_scope(wording, audited.line, self.project)
        rule, _ = rules.add(catalog, self.project, wording, Request(), line=audited.line)
        return (
            rule
            if rule.guard
            else rules.set_guard(catalog, rule.rule_id, audited.guard, Request())[0]
        )

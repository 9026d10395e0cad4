"""Keeps the import paths of earlier releases working after code has moved.

Each top-level package imports this module. A moved module is loaded only when one of its names is
used through the old path. sca's own code uses the new paths.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MOVED = {
    "deploy.job.Step": "deploy.job.SchedulerCommand",
    "hosts.agent.Request": "hosts.agent.AgentCall",
    "hosts.codex.patches.absolute": "hosts.patches.absolute",
    "hosts.codex.patches.changed_lines": "hosts.patches.changed_lines",
    "hosts.codex.patches.files_in": "hosts.patches.files_in",
    "pipeline.apply": "pipeline.publishing.apply",
    "pipeline.attempts": "pipeline.analysis.attempts",
    "pipeline.block": "pipeline.publishing.block",
    "pipeline.catalog": "pipeline.storage.catalog",
    "pipeline.changes": "pipeline.decisions.changes",
    "pipeline.changes.Outcome": "pipeline.decisions.changes.ChangeReceipt",
    "pipeline.checks": "pipeline.analysis.checks",
    "pipeline.condense": "pipeline.analysis.condense",
    "pipeline.document": "pipeline.storage.document",
    "pipeline.durable": "pipeline.base.durable",
    "pipeline.entries": "pipeline.storage.entries",
    "pipeline.forget": "pipeline.storage.forget",
    "pipeline.history": "pipeline.sessions.history",
    "pipeline.ids": "pipeline.base.ids",
    "pipeline.ingest": "pipeline.analysis.ingest",
    "pipeline.ledger": "pipeline.storage.ledger",
    "pipeline.ledger.Step": "pipeline.storage.ledger.RuleEvent",
    "pipeline.lessons": "pipeline.decisions.lessons",
    "pipeline.lessons.known_lessons": "pipeline.analysis.known_lessons.known_lessons",
    "pipeline.model": "pipeline.base.model",
    "pipeline.packet": "pipeline.analysis.packet",
    "pipeline.prepare": "pipeline.analysis.prepare",
    "pipeline.projects": "pipeline.sessions.projects",
    "pipeline.records": "pipeline.storage.records",
    "pipeline.records.Receipt": "pipeline.storage.records.MessageReceipt",
    "pipeline.register": "pipeline.sessions.register",
    "pipeline.review": "pipeline.decisions.review",
    "pipeline.root": "pipeline.storage.root",
    "pipeline.rules": "pipeline.decisions.rules",
    "pipeline.secrets": "pipeline.base.secrets",
    "pipeline.session": "pipeline.sessions.session",
    "pipeline.stats": "pipeline.decisions.stats",
    "pipeline.store": "pipeline.storage.store",
    "pipeline.submission": "pipeline.storage.submission",
    "pipeline.summaries": "pipeline.storage.summaries",
    "pipeline.text": "pipeline.base.text",
    "pipeline.validate": "pipeline.storage.validate",
    "pipeline.verdicts": "pipeline.decisions.verdicts",
    "runner.aliases": "runner.conversations.aliases",
    "runner.commands.transcripts.discover": "runner.commands.transcripts.locate_command",
    "runner.conversation": "runner.conversations.conversation",
    "runner.cron_setting": "runner.schedule.cron_setting",
    "runner.doctor": "runner.health.doctor",
    "runner.drain.analyst.repair_prompt": "runner.drain.caller.repair_prompt",
    "runner.due": "runner.schedule.due",
    "runner.editor": "runner.inbox.editor",
    "runner.installer": "runner.schedule.installer",
    "runner.job": "runner.schedule.job",
    "runner.keyboard": "runner.inbox.keyboard",
    "runner.locate": "pipeline.sessions.locate",
    "runner.notify": "runner.drain.notify",
    "runner.overview": "runner.health.overview",
    "runner.pace": "runner.schedule.pace",
    "runner.state": "runner.drain.state",
    "runner.views.stats.page": "runner.views.stats_page.page",
    "runner.walk": "runner.inbox.walk",
}
"""The old path of a module, or of one name in it, and its path today. A name's own row wins."""

_LOST_A_NAME = {old.rpartition(".")[0] for old in MOVED if old.count(".") > 1}


def _module_with_old_names(module_name: str) -> ModuleType:
    """An empty module that looks up in the table each name that it lacks."""

    def look_up(name: str) -> object:
        if moved := MOVED.get(f"{module_name}.{name}"):
            home, _, new_name = moved.rpartition(".")
            return getattr(import_module(home), new_name)
        if module_name in MOVED and name == "__all__":
            return [each for each in dir(import_module(MOVED[module_name])) if each[0] != "_"]
        if module_name in MOVED and not name.startswith("__"):
            return getattr(import_module(MOVED[module_name]), name)
        raise AttributeError(f"module {module_name!r} has no attribute {name!r}")

    module = ModuleType(module_name)
    vars(module)["__getattr__"] = look_up
    return module


class _Loader(SourceFileLoader):
    """Loads a module that the table names. One that has moved whole has no file to run."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _module_with_old_names(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in MOVED and name not in _LOST_A_NAME:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = _Loader(name, spec.origin or "")
        return spec


sys.meta_path.insert(0, _Finder())

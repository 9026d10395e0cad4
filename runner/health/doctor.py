"""Checks of the set-up: each says what it found and, if need be, what to do."""

import os
import platform
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from hosts.agent import Agent, AgentCall
from hosts.errors import ScaError, classify
from hosts.host import BasicHost, HasCli, HasRetention
from hosts.registry import HOSTS
from hosts.unread import unread_history
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from pipeline.storage.validate import Problem, shared_problems
from runner.agents import call_folder, choose_agents, cli_of
from runner.schedule import installer
from runner.schedule.cron_setting import parse_schedule
from runner.schedule.job import load_installed
from runner.settings import Settings, argv_of, load_settings
from runner.views.screen import counted

Level = Literal["ok", "warn", "fail"]
_SHORT_RETENTION_DAYS = 7
_LIVE_SCHEMA: dict[str, object] = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Check:
    name: str
    status: Level
    detail: str


def _check(name: str, look: Callable[[], tuple[Level, str]], on_error: Level = "fail") -> Check:
    try:
        return Check(name, *look())
    except (ScaError, OSError) as error:
        problem = classify(error)
        return Check(name, on_error, f"{problem.message} {problem.next_step}")


def _data_root(root: Root) -> tuple[Level, str]:
    existing = next(path for path in (root.path, *root.path.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return "fail", f"{existing} is not a folder that you can write. Choose another --data-root."
    catalog = Catalog(root)
    problems: list[Problem | ScaError] = [*shared_problems(root), *catalog.unreadable.values()]
    if foreign := next((each for each in problems if each.code == "schema_foreign"), None):
        return "warn", f"{foreign.message} {foreign.next_step}"
    if problems:
        return "warn", f"{counted(len(problems), 'file')} cannot be read: `sca validate --all`."
    if existing == root.path and existing.stat().st_mode & 0o077:
        return "warn", f"Other users can list {root.path}. Run `chmod 700` on it."
    return "ok", f"{root.path}, {counted(len(catalog.entries()), 'record')}"


def _history(host: BasicHost) -> tuple[Level, str]:
    count = sum(1 for _ in host.transcripts())
    if count:
        return "ok", f"{counted(count, 'transcript')} in {host.home()}"
    hint = f" If they are elsewhere, set {host.home_variable}." if host.home_variable else ""
    return "warn", f"No transcripts in {host.home()}.{hint}"


def _retention(host: HasRetention) -> tuple[Level, str]:
    days = host.retention_days()
    if days is None:
        return "ok", "transcripts are kept"
    detail = f"transcripts are deleted after {counted(days, 'day')}"
    if days < _SHORT_RETENTION_DAYS:
        return (
            "warn",
            f"{detail}. Drain daily, or raise the host's limit (cleanupPeriodDays in Claude Code).",
        )
    return "ok", detail


def login_checks(settings: Settings, job_env: dict[str, str] | None = None) -> Iterator[Check]:
    """For each installed CLI that a drain would call, in this shell or in the scheduled job."""
    env = job_env or dict(os.environ)
    if settings.agent_command:
        yield Check("agent", "ok", "agent_command answers, and no host's login is used")
        return
    for name in sorted({agent.name for agent in choose_agents(settings).values()}):
        if shutil.which(name, path=env.get("PATH")):

            def look(name: str = name) -> tuple[Level, str]:
                login = cli_of(name, settings).login(env)
                hint = ". The job gets no key or token from your shell." if job_env else ""
                return ("ok", login.detail) if login.ok else ("warn", login.detail + hint)

            yield _check(f"{name} login", look)


def _job(root: Root) -> tuple[Level, str]:
    installed = load_installed(root)
    if installed is None:
        return "ok", "none installed. `sca schedule install` drains every night."
    again = "Run `sca schedule install` again."
    if not os.access(installed.argv[0], os.X_OK):
        return "fail", f"Its program {installed.argv[0]} is gone. {again}"
    for name in (*load_settings(root).hosts, "node"):
        if shutil.which(name) and not shutil.which(name, path=installed.env.get("PATH", "")):
            return "fail", f"{name} is not on the job's PATH. {again}"
    if not installer.is_active(root, installed):
        return "fail", f"{installed.backend} does not have the job as it was installed. {again}"
    return "ok", f"active in {installed.backend}"


def _live(root: Root, agent: Agent, timeout: float) -> tuple[Level, str]:
    with call_folder(root) as folder:
        prompt = 'Answer with the JSON object {"ok": true}.'
        reply = agent.ask(
            AgentCall(prompt, folder, timeout, "You test a connection.", _LIVE_SCHEMA)
        )
    if not reply.text.strip():
        return "fail", "Its answer was empty."
    return (
        "ok",
        f"answered, for {counted(reply.usage.tokens, 'token')}"
        if reply.usage.tokens
        else "answered",
    )


def _host_checks(host: BasicHost, settings: Settings) -> Iterator[Check]:
    if isinstance(host, HasCli):
        cli = host.cli(settings.tuning(host.name))
        yield _check(f"{host.name} cli", lambda: ("ok", cli.version()), on_error="warn")
    yield _check(f"{host.name} history", lambda: _history(host), on_error="warn")
    if isinstance(host, HasRetention):
        yield _check(f"{host.name} retention", partial(_retention, host), on_error="warn")


def examine(root: Root, live: bool) -> Iterator[Check]:
    yield Check("python", "ok", platform.python_version())
    yield _check("data root", lambda: _data_root(root))
    try:
        settings = load_settings(root)
        parse_schedule(settings.cron)
    except ScaError as error:
        yield Check("settings", "fail", f"{error.message} {error.next_step}")
        return
    yield Check("settings", "ok", str(root.config) if root.config.exists() else "the defaults")
    for name in ("agent_command", "notify_command"):
        if (given := getattr(settings, name)) and not shutil.which(argv_of(given)[0]):
            yield Check(name, "fail", f"{argv_of(given)[0]} is not a program. Mend that setting.")
    for name in settings.hosts:
        yield from _host_checks(HOSTS[name], settings)
    for unread in unread_history(settings.hosts):
        yield Check(f"{unread.host} unread history", "warn", unread.notice)
    logins = list(login_checks(settings))
    yield from logins
    if all(login.status != "ok" for login in logins):
        yield Check(
            "agent", "fail", "No agent can answer a drain. Install a host's CLI, and log in."
        )
    job = _check("job", lambda: _job(root))
    yield job
    if job.status == "ok" and (installed := load_installed(root)):
        for login in login_checks(settings, installed.env):
            yield replace(login, name=f"job: {login.name}")
    if live:
        for name, agent in {
            agent.name: agent for agent in choose_agents(settings).values()
        }.items():
            if settings.agent_command or shutil.which(name):
                yield _check(f"{name} live call", partial(_live, root, agent, settings.timeout))

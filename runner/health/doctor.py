"""Checks of the set-up: each says what it found and, if need be, what to do."""

import os
import platform
import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hosts.base.agent import Agent
from hosts.base.cli import Cli
from hosts.base.errors import ScaError, classify
from hosts.base.host import Host
from hosts.registry import HOSTS
from pipeline.base.paths import short_path
from pipeline.base.text import counted
from pipeline.exchange.node_store import is_node_store
from pipeline.sessions.exclusion import included
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from pipeline.storage.validate import Problem, shared_problems
from runner.base.cron import Schedule
from runner.base.homes import homes_of, not_read
from runner.base.settings import Settings, argv_of, load_settings
from runner.drain.selection import is_waiting
from runner.health.check import Check, Level
from runner.health.hooks import hook_checks
from runner.health.rules_loaded import rule_checks, waiting_for_apply
from runner.model.agents import host_clis, usual_agents
from runner.model.gateways import as_installed_today, check_not_left_behind
from runner.model.loop import ask_sample_question
from runner.model.routing import Router
from runner.schedule import installer
from runner.schedule.job import load_installed

_SHORT_RETENTION_DAYS = 7
_SESSIONS_ROUTED = 200
"""Only this many queued sessions are checked, since routing reads each one's transcript."""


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


def _node_stores(root: Root) -> Iterator[Check]:
    """Warn of data left by sca's Node.js predecessor, which has the same default folder."""
    for folder in filter(is_node_store, {root.path, Path.home() / ".session-correction-analysis"}):
        step = f"`sca import {shlex.quote(str(folder))}` takes its rules"
        apart = ", once SCA_DATA_ROOT names another folder for sca" * (folder == root.path)
        yield Check("Node tool", "warn", f"{folder} is a store of the Node tool. {step}{apart}.")


def _history(host: Host) -> tuple[Level, str]:
    count = sum(1 for _ in host.transcripts())
    if count:
        return "ok", f"{counted(count, 'transcript')} in {host.home()}"
    hint = f" If they are elsewhere, set {host.home_variable}." if host.home_variable else ""
    return "warn", f"No transcripts in {host.home()}.{hint}"


def _retention(host: Host) -> tuple[Level, str]:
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
    """Check the login of each CLI that a drain would call, in this shell or with `job_env`."""
    env = job_env or dict(os.environ)
    if settings.agent_command:
        yield Check("agent", "ok", "agent_command answers, and no host's login is used")
        return
    for cli in host_clis(settings):
        if shutil.which(cli.name, path=env.get("PATH")):
            yield _check(f"{cli.name} login", partial(_login, cli, env, bool(job_env)))
            for host in homes_of(settings, cli.name)[1:]:
                other = host.cli(settings.tuning(host.name))
                if other and settings.agent_for(host.name) == "auto":
                    look = partial(_login, other, env, bool(job_env))
                    yield _check(f"{cli.name} login in {short_path(host.home())}", look, "warn")


def _login(cli: Cli, env: dict[str, str], in_job: bool) -> tuple[Level, str]:
    try:
        check_not_left_behind(cli.name, cli.access(env), env)
    except ScaError as error:
        return "warn", f"{error.message} {error.next_step}"
    login = cli.login(env)
    hint = ". The job gets no key or token from your shell." if in_job else ""
    return ("ok", login.detail) if login.ok else ("warn", login.detail + hint)


def _destination(root: Root, settings: Settings, name: str) -> tuple[Level, str]:
    if settings.agent_command:
        return "ok", "every session goes to agent_command"
    router, named = Router(root, settings), settings.agent_for(name)
    if named != "auto":
        return "ok", f"every session goes to {router.route_to(HOSTS[named]).destination}"
    usual = "; ".join(router.route_to(host).destination for host in homes_of(settings, name))
    return "ok", f"a session goes back to where it was held, which by default is {usual}"


def _queue_checks(catalog: Catalog, settings: Settings) -> Iterator[Check]:
    """Count the newest queued sessions by destination, and those that must wait by reason."""
    router, places, reasons = Router(catalog.root, settings), Counter[str](), Counter[str]()
    waiting = included(catalog, filter(is_waiting, catalog.entries()), settings.exclude)
    for entry in sorted(waiting, key=lambda entry: -entry.modified)[:_SESSIONS_ROUTED]:
        try:
            places[router.route(entry).destination] += 1
        except ScaError as error:
            reasons[f"{error.message} {error.next_step}"] += 1
    if places:
        shares = (f"{counted(n, 'session')} to {place}" for place, n in places.most_common())
        yield Check("queue", "ok", "; ".join(shares))
    for reason, count in reasons.most_common():
        yield Check("waiting", "warn", f"{counted(count, 'session')} cannot be sent. {reason}")


def _rule_checks(root: Root) -> Iterator[Check]:
    try:
        catalog = Catalog(root)
        for host, all_loaded, detail in rule_checks(catalog):
            yield Check(f"{host} rules", "ok" if all_loaded else "warn", detail)
        # A host may load a rule in its old wording, or one that has been revoked.
        for each in waiting_for_apply(catalog):
            yield Check("apply", "warn", f"Files differ from your rules. Run `{each.command}`.")
    except (ScaError, OSError) as error:
        yield Check("rules", "warn", f"They cannot be checked. {classify(error).message}")


def _job_gateway(cli: Cli, job_env: dict[str, str]) -> tuple[Level, str]:
    here, there = (cli.access(env).describe() or "the vendor" for env in (os.environ, job_env))
    if here == there:
        return "ok", f"{there}, as in this shell"
    return "warn", f"It has {there}, and this shell has {here}. Run `sca schedule install` again."


def _job_checks(settings: Settings, installed_env: dict[str, str]) -> Iterator[Check]:
    env = as_installed_today(settings, installed_env)
    yield from login_checks(settings, env)
    for cli in [] if settings.agent_command else host_clis(settings):
        yield _check(f"{cli.name} provider", partial(_job_gateway, cli, env), on_error="warn")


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
    reply = ask_sample_question(root, agent, timeout)
    if not reply.text.strip():
        return "fail", "Its answer was empty."
    return "ok", "answered" + f", for {counted(reply.usage.tokens, 'token')}" * bool(
        reply.usage.tokens
    )


def _host_checks(root: Root, host: Host, settings: Settings) -> Iterator[Check]:
    if cli := host.cli(settings.tuning(host.name)):
        yield _check(f"{host.name} cli", lambda: ("ok", cli.version()), on_error="warn")
    first, *others = homes_of(settings, host.name)
    yield _check(f"{host.name} history", partial(_history, first), on_error="warn")
    for other in others:
        name = f"{host.name} history in {short_path(other.home())}"
        yield _check(name, partial(_history, other), on_error="warn")
    yield _check(
        f"{host.name} destination", partial(_destination, root, settings, host.name), "warn"
    )
    yield _check(f"{host.name} retention", partial(_retention, host), on_error="warn")


def examine(root: Root, live: bool) -> Iterator[Check]:
    yield Check("python", "ok", platform.python_version())
    yield _check("data root", lambda: _data_root(root))
    yield from _node_stores(root)
    try:
        settings = load_settings(root)
        Schedule(settings.cron)
    except ScaError as error:
        yield Check("settings", "fail", f"{error.message} {error.next_step}")
        return
    yield Check("settings", "ok", str(root.config) if root.config.exists() else "the defaults")
    for name in ("agent_command", "notify_command"):
        if (given := getattr(settings, name)) and not shutil.which(argv_of(given)[0]):
            yield Check(name, "fail", f"{argv_of(given)[0]} is not a program. Mend that setting.")
    for name in settings.hosts:
        yield from _host_checks(root, HOSTS[name], settings)
    for name, notice in not_read(settings):
        yield Check(f"{name} unread history", "warn", notice)
    logins = list(login_checks(settings))
    yield from logins
    if all(login.status != "ok" for login in logins):
        yield Check(
            "agent", "fail", "No agent can answer a drain. Install a host's CLI, and log in."
        )
    # An unreadable data root has already been reported above.
    with suppress(OSError):
        yield from _queue_checks(Catalog(root), settings)
    yield from _rule_checks(root)
    yield from hook_checks(root, settings)
    job = _check("job", lambda: _job(root))
    yield job
    if job.status == "ok" and (installed := load_installed(root)):
        for check in _job_checks(settings, installed.env):
            yield replace(check, name=f"job: {check.name}")
    for agent in usual_agents(settings) if live else ():
        if settings.agent_command or shutil.which(agent.name):
            yield _check(f"{agent.name} live call", partial(_live, root, agent, settings.timeout))

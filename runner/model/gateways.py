"""Decides which of the shell's API gateway variables the scheduled job gets.

The job never gets a secret. Given only the gateway's address, a CLI would send its stored login
there. Given neither address nor key, it would send the gateway's sessions to the vendor. So the job
gets neither, and `LEFT_BEHIND` in its environment makes it skip those sessions.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from hosts.base.access import Access, must_wait
from hosts.base.agent import CallFailed
from hosts.base.cli import Cli
from runner.base.settings import Settings
from runner.model.agents import host_clis

LEFT_BEHIND = "SCA_LEFT_BEHIND"
"""A variable that is set in every job, to a list of marks or to `none`.

The mark `host/provider` forbids calls to that provider. `host:VARIABLE` says that the installing
shell had a login in that variable, which the job lacks.
"""


@dataclass
class Carried:
    """The hosts' environment variables that the job gets, and the names of those left out."""

    env: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def may_hold_a_secret(value: str) -> bool:
    """Whether an address may hold a password (before `@`) or a key (after `?`).

    A model's name on Vertex ends in `@` and a date, which is no secret.
    """
    return "?" in value or bool(re.search(r"@(?!\d{8}$)", value))


def _mark(name: str, access: Access) -> str:
    return f"{name}/{access.provider}"


def _lost(cli: Cli, shell: Mapping[str, str], kept: Mapping[str, str]) -> list[Access]:
    """Return the providers that a job would wrongly call, for lack of a gateway's variables."""
    pairs = zip(cli.every_access(shell), cli.every_access(kept), strict=True)
    return [instead for access, instead in pairs if not access.is_vendor and instead != access]


def carry(settings: Settings, shell: Mapping[str, str]) -> Carried:
    carried, marks = Carried(), []
    for cli in host_clis(settings):
        given = {name: shell[name] for name in cli.job_variables if shell.get(name)}
        kept = {name: value for name, value in given.items() if not may_hold_a_secret(value)}
        secrets: list[str] = []
        try:
            secrets = [name for name in cli.secret_variables() if shell.get(name)]
            login = cli.access(shell).login
            if _lost(cli, shell, kept):
                kept = {}
                marks += [_mark(cli.name, access) for access in _lost(cli, shell, kept)]
            elif login in secrets and login != cli.access(kept).login:
                marks.append(f"{cli.name}:{login}")
        except CallFailed:
            # The host's settings are unreadable, so its provider is unknown: pass no variables.
            kept = {}
            marks += [_mark(cli.name, Access())] if given or secrets else []
        carried.env |= kept
        carried.left_out += [name for name in (*given, *secrets) if name not in kept]
    carried.env[LEFT_BEHIND] = " ".join(marks) or "none"
    return carried


def login_left_behind(name: str, env: Mapping[str, str]) -> str:
    """Return the name of this host's login variable that the job did not inherit, or ""."""
    marks = (mark.partition(":") for mark in env.get(LEFT_BEHIND, "").split())
    return next((variable for host, _, variable in marks if host == name), "")


def check_not_left_behind(name: str, access: Access, env: Mapping[str, str]) -> None:
    """Refuse a call by the job to a provider that is marked in `LEFT_BEHIND`."""
    now_in_settings = access.has_key and not access.is_vendor
    if _mark(name, access) in env.get(LEFT_BEHIND, "").split() and not now_in_settings:
        raise must_wait(
            f"The scheduled job may lack the key of {name}'s gateway, so it does not call {name}.",
            f"Put the address and the key in {name}'s own settings, and run `sca schedule install` "
            "again. Or run `sca drain` from your shell.",
        )


def as_installed_today(settings: Settings, env: Mapping[str, str]) -> dict[str, str]:
    """Upgrade the environment of a job installed by an older sca (format 1).

    Such a job may have a gateway's address without its key. Drop it, and set `LEFT_BEHIND`.
    """
    if LEFT_BEHIND in env:
        return dict(env)
    mended, marks = dict(env), []
    for cli in host_clis(settings):
        # The drain reports unreadable settings when it comes to call that CLI.
        with suppress(CallFailed):
            # sca never gave a job a secret, so if one is set the user did it: change nothing.
            if not any(map(env.get, cli.secret_variables())):
                access = cli.access(env)
                if access.address and not access.has_key:
                    mended = {k: v for k, v in mended.items() if k not in cli.job_variables}
                    marks.append(_mark(cli.name, cli.access(mended)))
    return mended | {LEFT_BEHIND: " ".join(marks) or "none"}


def mend_own_environment(settings: Settings) -> None:
    """Apply `as_installed_today` to this process, which a scheduled job has started."""
    mended = as_installed_today(settings, os.environ)
    for name in os.environ.keys() - mended.keys():
        del os.environ[name]
    os.environ.update(mended)

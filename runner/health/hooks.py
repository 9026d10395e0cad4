"""`doctor`'s checks of the hooks, and of the guards and local rules that rely on them."""

from collections.abc import Iterator
from typing import Literal

from hosts.errors import ScaError
from pipeline.guards.compiling import needs_hook, rebuild
from pipeline.storage.ledger import stored_ledger
from pipeline.storage.root import Root
from runner.guards.homes import ONLY_TWO_HOSTS, hosts_without_hooks, live_homes
from runner.guards.status import recent_faults, status_of
from runner.settings import Settings

Finding = tuple[str, Literal["ok", "warn", "fail"], str]
"""A check's name, status and detail."""


def _relies_on_hooks(root: Root) -> bool:
    try:
        return any(map(needs_hook, stored_ledger(root).body.rules))
    except (ScaError, OSError):
        # The check of the data root names this fault.
        return False


def hook_findings(root: Root, settings: Settings) -> Iterator[Finding]:
    needed, installed = _relies_on_hooks(root), False
    faults = recent_faults(root)
    for home in live_homes(settings):
        status, name = status_of(root, home), f"{home.host} hooks"
        installed |= status.installed
        if status.installed:
            level: Literal["ok", "warn"] = "ok" if status.trust == "trusted" else "warn"
            yield (
                name,
                level if status.working or status.trust == "disabled" else "fail",
                status.detail,
            )
        elif needed and home.hooks.file.parent.is_dir():
            yield name, "warn", f"Your guards and local rules do not reach it. {status.detail}"
        else:
            yield name, "ok", "not installed. Only guards and local rules need them."
    if needed and not installed:
        yield "guards", "warn", "No host has the hooks, so none holds. Run `sca hooks install`."
    if needed and (others := hosts_without_hooks(settings)):
        yield "guards", "warn", f"They do not reach {', '.join(others)}. {ONLY_TWO_HOSTS}"
    if root.ledger.exists() and (needed or installed):
        try:
            yield from (("guards", "warn", problem) for problem in rebuild(root).problems)
        except (ScaError, OSError) as error:
            yield "guards", "fail", f"The hook's file cannot be rebuilt: {error}"
    if faults:
        kinds = ", ".join(f"{name} ({count})" for name, count in faults.items())
        yield "guards", "warn", f"This week the hook let calls through after faults: {kinds}."

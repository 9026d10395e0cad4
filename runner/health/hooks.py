"""`doctor`'s checks of the hooks, and of the guards and local rules that rely on them."""

from collections.abc import Iterator

from hosts.base.errors import ScaError
from pipeline.storage.ledger import stored_ledger
from pipeline.storage.root import Root
from runner.base.settings import Settings
from runner.health.check import Check, Level
from runner.rules.compiling import needs_hook, rebuild
from runner.rules.hook_install import live_homes
from runner.rules.hook_status import recent_faults, status_of


def _relies_on_hooks(root: Root) -> bool:
    try:
        return any(map(needs_hook, stored_ledger(root).body.rules))
    except (ScaError, OSError):
        # The data root check already reports an unreadable ledger.
        return False


def hook_checks(root: Root, settings: Settings) -> Iterator[Check]:
    needed, installed = _relies_on_hooks(root), False
    faults = recent_faults(root)
    for home in live_homes(settings):
        status, name = status_of(root, home), f"{home.host} hooks"
        installed |= status.installed
        if status.installed:
            level: Level = "ok" if status.trust == "trusted" else "warn"
            works = status.working or status.trust == "disabled"
            yield Check(name, level if works else "fail", status.detail)
        elif needed and home.is_in_use:
            yield Check(
                name, "warn", f"Your guards and local rules do not reach it. {status.detail}"
            )
        else:
            yield Check(name, "ok", "not installed. Only guards and local rules need them.")
    if needed and not installed:
        yield Check(
            "guards", "warn", "No host has the hooks, so none holds. Run `sca hooks install`."
        )
    if root.ledger.exists() and (needed or installed):
        try:
            yield from (Check("guards", "warn", problem) for problem in rebuild(root).problems)
        except (ScaError, OSError) as error:
            yield Check("guards", "fail", f"The hook's file cannot be rebuilt: {error}")
    if faults:
        kinds = ", ".join(f"{name} ({count})" for name, count in faults.items())
        yield Check(
            "guards", "warn", f"This week the hook let calls through after faults: {kinds}."
        )

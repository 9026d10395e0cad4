"""Whether each host's hook is installed, trusted and working."""

import shlex
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.hooks import Trust
from hosts.calling import process
from hosts.hooks.file import EVENTS
from hosts.hooks.protocol import BEFORE_CALL
from pipeline.guards.compiled import SELF_TEST
from pipeline.guards.compiling import needs_hook
from pipeline.guards.traces import read_log
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root
from runner.base.settings import Settings, load_settings
from runner.rules.hook_install import (
    ONLY_TWO_HOSTS,
    HookHome,
    hook_argv,
    hooks_file,
    hosts_without_hooks,
    live_homes,
)

_SELF_TEST_SECONDS = 20
_FAULT_DAYS = 7
_INSTALL = "Run `sca hooks install`."


@dataclass(frozen=True)
class HookStatus:
    host: str
    path: Path
    installed: bool
    trust: Trust | None = None
    working: bool = False
    """It is this data root's hook, it answered a self-test, and no setting stops it."""
    detail: str = ""


def _self_test_fault(root: Root, command: str) -> str | None:
    """Run the entry's program as its host would, but with no shell."""
    own = hook_argv(root)
    try:
        argv = shlex.split(command)[: len(own)]
        if argv[1:] != own[1:]:
            return "It is another data root's, or has been edited."
        finished = process.run(argv, timeout=_SELF_TEST_SECONDS, stdin=SELF_TEST)
    except (OSError, ValueError):
        return "Its program is gone."
    if finished.stdout == SELF_TEST:
        return None
    return f"It fails its self-test. {finished.last_words}".strip()


def status_of(root: Root, home: HookHome) -> HookStatus:
    path = home.hooks.file
    try:
        entries = hooks_file(home).entries()
    except ScaError as error:
        return HookStatus(home.host, path, False, detail=f"{error.message} {error.next_step}")
    missing = [event for event in EVENTS if event not in {entry.event for entry in entries}]
    if BEFORE_CALL in missing:
        return HookStatus(home.host, path, False, detail=f"Not installed. {_INSTALL}")
    commands = dict.fromkeys(entry.command for entry in entries)
    fault = next(filter(None, (_self_test_fault(root, each) for each in commands)), None)
    trust = home.hooks.trust(entries[0].command)
    details = {
        "trusted": "Installed, trusted and working.",
        "untrusted": f"{home.title} skips it until you trust it. Start it, and review its hooks.",
        "disabled": f"Installed, but {home.title}'s settings for this folder turn hooks off.",
        "rejected": f"{home.title} ignores that file for a wrong value. See `{home.host} doctor`.",
        "unknown": f"Installed and working, but {home.title} did not say whether it is trusted.",
    }
    detail = f"{fault} {_INSTALL}" if fault else details[trust]
    if missing and not fault:
        detail += f" It has no entry for {', '.join(missing)} yet. {_INSTALL}"
    working = fault is None and trust not in ("disabled", "rejected")
    return HookStatus(home.host, path, True, trust, working, detail)


def recent_faults(root: Root) -> dict[str, int]:
    """How often the hook let a call through unchecked in the last week, by the kind of fault."""
    earliest = time.time() - _FAULT_DAYS * 24 * 3600
    log = read_log(str(root.path), "faults")
    return dict(Counter(line.subject for line in log if line.at >= earliest))


def _has_entries(home: HookHome) -> bool:
    with suppress(ScaError):
        return bool(hooks_file(home).entries())
    return False


def has_hooks(settings: Settings) -> bool:
    return any(map(_has_entries, live_homes(settings)))


def dead_guard_warnings(root: Root, rules: Iterable[Rule]) -> list[str]:
    """A warning if any of these rules needs the hook, and no host has it."""
    with suppress(ScaError):
        if any(map(needs_hook, rules)) and not has_hooks(load_settings(root)):
            return ["No guard or local rule holds until you run `sca hooks install`."]
    return []


def install_advice(settings: Settings) -> str | None:
    """What to tell a user whose new guard or local rule would not reach a host. It is quick."""
    advice = []
    if not has_hooks(settings):
        advice.append("It takes effect in Claude Code and Codex once you run `sca hooks install`.")
    if others := hosts_without_hooks(settings):
        advice.append(f"It does not reach {', '.join(others)}. {ONLY_TWO_HOSTS}")
    return " ".join(advice) or None

"""Whether each host's hook is installed, trusted and working."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hosts.base.errors import ScaError
from hosts.base.hook_events import Moment
from hosts.base.hooks import ABILITIES, Ability, Trust
from hosts.calling import process
from pipeline.guards.compiled import SELF_TEST
from pipeline.guards.traces import read_log
from pipeline.storage.ledger import Rule
from pipeline.storage.root import Root
from runner.base.settings import Settings, load_settings
from runner.rules.hook_install import HookHome, hook_argv, live_homes

_SELF_TEST_SECONDS = 20
_FAULT_DAYS = 7
_INSTALL = "Run `sca hooks install`."
_UNTRUSTED = "{} skips a hook until you trust it. Start it, and review its hooks."
_ENTRY_FOR: dict[Ability, Moment] = {
    "uses": "call",
    "asked": "prompt",
    "rules": "subagent",
    "finish": "finish",
}
"""The hook event that each ability needs an up-to-date entry for.

The `call` ability is absent, because even an outdated tool-call entry sees commands.
"""


@dataclass(frozen=True)
class HookStatus:
    host: str
    path: Path
    installed: bool
    trust: Trust | None = None
    working: bool = False
    """True if the hook uses this data root, passed a self-test, and no setting disables it."""
    detail: str = ""


def _self_test_fault(root: Root, host: str, argv: list[str]) -> str | None:
    """Run the installed hook command's self-test. Return what is wrong, or None if it passes."""
    try:
        if argv[1:] != hook_argv(root, host)[1:]:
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
        program = home.hooks.program_in(home.content())
        missing = sorted(home.hooks.missing_in(home.content()))
    except ScaError as error:
        return HookStatus(home.host, path, False, detail=f"{error.message} {error.next_step}")
    if program is None:
        return HookStatus(home.host, path, False, detail=f"Not installed. {_INSTALL}")
    fault, trust = _self_test_fault(root, home.host, program), home.hooks.trust(program)
    details = {
        "trusted": "Installed, trusted and working.",
        "untrusted": _UNTRUSTED.format(home.title),
        "disabled": f"Installed, but {home.title}'s settings for this folder turn hooks off.",
        "rejected": f"{home.title} ignores that file for a wrong value. See `{home.host} doctor`.",
        "unknown": f"Installed and working, but {home.title} did not say whether it is trusted.",
    }
    detail = f"{fault} {_INSTALL}" if fault else details[trust]
    if missing and not fault:
        detail += f" Some entries are missing or out of date ({', '.join(missing)}). {_INSTALL}"
    working = fault is None and trust not in ("disabled", "rejected")
    return HookStatus(home.host, path, True, trust, working, detail)


def recent_faults(root: Root) -> dict[str, int]:
    """How often the hook let a call through unchecked in the last week, by the kind of fault."""
    earliest = time.time() - _FAULT_DAYS * 24 * 3600
    log = read_log(str(root.path), "faults")
    return dict(Counter(line.subject for line in log if line.at >= earliest))


def _abilities_for(rule: Rule) -> set[Ability]:
    """What a host's hooks must be able to do for this rule and its guard."""
    is_in_no_file = rule.wording.scope == "local" or rule.wording.folder
    needed: set[Ability] = {"rules"} if is_in_no_file and rule.status == "active" else set()
    if (guard := rule.guard) and guard.action != "watch":
        needed.add("asked" if guard.asked else "call")
        if guard.finish:
            needed.add("finish")
        if guard.uses or guard.unless_used:
            needed.add("uses")
    return needed


def _is_out_of_date(home: HookHome, rule: Rule) -> bool:
    """Whether the rule needs an entry that this host's file lacks."""
    missing, needed = home.hooks.missing_in(home.content()), _abilities_for(rule)
    reminds = rule.guard and rule.guard.action == "remind"
    moments = {_ENTRY_FOR[each] for each in needed if each in _ENTRY_FOR}
    return bool(missing & (moments | {"prompt"} if reminds or "finish" in needed else moments))


def _has_entries(home: HookHome) -> bool:
    with suppress(ScaError):
        return bool(home.hooks.program_in(home.content()))
    return False


def has_hooks(settings: Settings) -> bool:
    return any(map(_has_entries, live_homes(settings)))


def homes_without_prompt_entry(settings: Settings) -> list[HookHome]:
    """List the homes whose hooks were installed before sca had an entry for prompts."""
    installed = filter(_has_entries, live_homes(settings))
    return [home for home in installed if "prompt" in home.hooks.missing_in(home.content())]


def homes_to_mend(settings: Settings, rules: Sequence[Rule]) -> list[HookHome]:
    """The hosts in use that lack an entry which one of these rules needs."""
    homes = live_homes(settings)
    return [
        home
        for home in [each for each in homes if each.is_in_use] or homes
        if any(map(_abilities_for, rules))
        if not _has_entries(home) or any(_is_out_of_date(home, rule) for rule in rules)
    ]


def cannot_act_in(settings: Settings, rule: Rule) -> list[str]:
    """Name each host that is turned on and cannot do what the rule needs, with the reason."""
    return [
        f"{home.title}, whose hooks cannot {ABILITIES[ability]}"
        for home in {each.host: each for each in live_homes(settings)}.values()
        for ability in sorted(_abilities_for(rule).intersection(home.hooks.lacks))
    ]


def hook_warnings(root: Root, rules: Iterable[Rule], checks_trust: bool = False) -> list[str]:
    """Return warnings about hooks that these rules need but lack. `checks_trust` is slow."""
    own = [each for each in rules if _abilities_for(each)]
    try:
        settings = load_settings(root)
    except ScaError:
        return []
    if own and not has_hooks(settings):
        return ["No guard or local rule holds until you run `sca hooks install`."]
    warnings = [
        f"{home.title} lacks a hook that a guard or a local rule needs. {_INSTALL}"
        for home in homes_to_mend(settings, own)
    ]
    for home in live_homes(settings) if own and checks_trust else ():
        program = _has_entries(home) and home.hooks.program_in(home.content())
        if program and home.hooks.asks_for_trust and home.hooks.trust(program) == "untrusted":
            warnings.append(_UNTRUSTED.format(home.title))
    return warnings


def warnings_about(root: Root, rule: Rule) -> list[str]:
    """What to tell a user whose new guard or local rule would not reach every host."""
    limits = cannot_act_in(load_settings(root), rule)
    return [*hook_warnings(root, [rule], True), *(f"It cannot act in {each}." for each in limits)]

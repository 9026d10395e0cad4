"""Gives an agent the rules that its instruction files lack, and offers the user a lesson."""

import re
from collections.abc import Iterable, Sequence

from hosts.base.hook_events import MARK, HookEvent
from pipeline.guards.compiled import RULES_BYTES, Compiled, CompiledProject, HookRule
from pipeline.guards.patterns import is_inside
from pipeline.guards.session_state import SessionState
from pipeline.guards.traces import MOST_OFFERS, offer_counts

_HEADING = f"{MARK}rules] The user has these rules. Follow them as you would AGENTS.md.\n"

Projects = Sequence[tuple[str, CompiledProject]]
"""Pairs of a checkout's root folder and its project."""


def rules_at_start(compiled: Compiled, projects: Projects, host: str, cwd: str) -> list[HookRule]:
    """Return the rules that apply in `cwd` and are in no instruction file that this host loads."""
    own = [("", compiled.everywhere), *projects]
    return [
        rule
        for top, project in own
        for rule in project.rules
        if host not in rule.in_files_of and is_inside(cwd, f"{top}/{rule.folder}")
    ]


def rules_for_call(projects: Projects, paths: Sequence[str], command: str) -> list[HookRule]:
    """Return the rules of the folders in which a call works, or that its command names."""

    def is_touched(top: str, folder: str) -> bool:
        named = folder in command and re.search(
            rf"(?:^|[\s\"'=]|{re.escape(top)}/)(?:\./)?{re.escape(folder)}(?![\w.-])", command
        )
        return bool(named) or any(is_inside(path, f"{top}/{folder}") for path in paths)

    return [r for top, p in projects for r in p.rules if r.folder and is_touched(top, r.folder)]


def forget_given(state: SessionState, agent_id: str) -> None:
    state.given = {k: v for k, v in state.given.items() if k.rpartition(" ")[0] != agent_id}


def give(state: SessionState, agent_id: str, rules: Iterable[HookRule]) -> str:
    """Format the rules not yet sent to this agent, and mark them as sent.

    Rules that would exceed `RULES_BYTES` stay unmarked, so a later event sends them.
    """
    text = ""
    for rule in rules:
        key, place = f"{agent_id} {rule.id}", f"In {rule.folder}/: " * bool(rule.folder)
        item = f"\n- {place}" + rule.text.replace("\n", "\n  ")
        fits = not text or len((text + item).encode()) <= RULES_BYTES
        if state.given.get(key) != rule.version and fits:
            text += item + " (This replaces its earlier wording.)" * (key in state.given)
            state.given[key] = rule.version
    return text and _HEADING + text


def take_back(state: SessionState, event: HookEvent, compiled: Compiled) -> str:
    """Tell an agent of the rules that it was given, and that the user has since revoked."""
    gone = [
        f"{MARK}rules] The user has taken this rule back: {text}"
        for rule_id, text in compiled.retired.items()
        if state.given.pop(f"{event.agent_id} {rule_id}", None)
    ]
    return "\n".join(gone)


def next_offer(root: str, state: SessionState, projects: Projects) -> str:
    """Return the text that offers the next lesson, or "". Save the offer for `sca yes`."""
    state.offer = {}
    if offers := [offer for _, project in projects[:1] for offer in project.offers]:
        with offer_counts(root) as counts:
            for offer in offers:
                if counts.get(offer.lesson_id, 0) < MOST_OFFERS:
                    counts[offer.lesson_id] = counts.get(offer.lesson_id, 0) + 1
                    state.offer = offer._asdict() | {"folder": projects[0][0]}
                    return offer.notice
    return ""

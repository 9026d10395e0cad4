"""Carries out `sca yes`, `sca no`, `sca rule: TEXT` and `sca undo`, typed as a prompt."""

from contextlib import suppress
from pathlib import Path

from hosts.base.errors import ScaError, classify
from hosts.base.hook_events import HookEvent
from pipeline.base.secrets import mask
from pipeline.base.text import printable
from pipeline.decisions import cards, rules
from pipeline.decisions.changes import Request
from pipeline.decisions.lessons import Lesson, all_lessons
from pipeline.decisions.wording import title_for
from pipeline.guards import traces
from pipeline.guards.checkouts import Checkouts
from pipeline.guards.session_state import SessionState
from pipeline.storage.catalog import Catalog, open_catalog
from pipeline.storage.ledger import load_ledger
from pipeline.storage.records import Wording
from pipeline.storage.root import Root
from runner.hook.giving import next_offer
from runner.rules.compiling import rebuild

_LOCK_SECONDS = 2
_UNDO = "`sca undo` takes it back."


def _refusal(message: str) -> ScaError:
    return ScaError("answer_refused", message, "Nothing was changed.")


def _lesson_on_offer(catalog: Catalog, state: SessionState) -> Lesson | None:
    """Find the offered lesson by its candidate, since a drain may have merged it into another."""
    if not state.offer:
        raise _refusal("No lesson is on offer in this session. `sca inbox` has those that wait.")
    shown = state.offer["record_id"], state.offer["candidate_id"]
    lessons = all_lessons(catalog).values()
    lesson = next((e for e in lessons if shown in ((r.id, c.id) for r, c in e.members)), None)
    if lesson and lesson.rule and lesson.state == "adopted":
        raise _refusal(f"That lesson has become {lesson.rule.rule_id} in the meantime.")
    return lesson


def _adopt(
    catalog: Catalog, state: SessionState, folder: str, wording: Wording, lesson: Lesson | None
) -> str:
    project, before = catalog.projects.of_folder(folder), load_ledger(catalog).body.rules
    same = (r for r in before if r.holds_in(project) and r.wording.words == wording.words)
    if rule := next((each for each in same if each.status == "active"), None):
        raise _refusal(f"You have that rule already, as {rule.rule_id}.")
    rule, _ = rules.add(
        catalog, project, wording, Request(), lesson.id if lesson else None, in_agent=True
    )
    state.last_answer = {"lesson_id": rule.lesson_id, "rule_id": rule.rule_id}
    return f"From your next prompt on, this is your rule here:\n{rule.wording.full_text}\n{_UNDO}"


def _own_wording(text: str) -> Wording:
    if printable(text) != text.replace("\r\n", "\n"):
        raise _refusal("The rule has a character that cannot be seen.")
    if mask(text) != text:
        raise _refusal("The rule holds what looks like a secret. Name where it is kept instead.")
    if not text:
        raise _refusal("The rule is empty. Type it after `sca rule:`.")
    return Wording(title=title_for(text), content=text, scope="local")


def _undo(catalog: Catalog, state: SessionState) -> str:
    if not (last := state.last_answer):
        raise _refusal("This session has no answer to take back.")
    if last.get("rule_id"):
        rules.revoke(catalog, last["rule_id"], Request())
    cards.reopen(catalog, last["lesson_id"])
    state.last_answer, state.offer = {}, {}
    return "Taken back. The rule is no longer in effect." if last.get("rule_id") else "Taken back."


def _carry_out(catalog: Catalog, state: SessionState, cwd: str, verb: str, text: str) -> str:
    if verb == "undo":
        return _undo(catalog, state)
    if verb == "rule":
        return _adopt(catalog, state, cwd, _own_wording(text), None)
    lesson = _lesson_on_offer(catalog, state)
    if verb == "yes":
        wording = Wording.model_validate(state.offer["wording"])
        return _adopt(catalog, state, state.offer["folder"], wording, lesson)
    if lesson is None:
        raise _refusal("That lesson is gone already.")
    cards.reject(catalog, cards.card_for(catalog.root, lesson, 1))
    state.last_answer = {"lesson_id": lesson.id}
    return f"Rejected. It stays out until two later sessions repeat it. {_UNDO}"


def answer_typed(root_path: str, event: HookEvent, verb: str, text: str, is_person: bool) -> str:
    """Run a typed command such as `sca yes`, and return the message for the user.

    The message is never empty, because an empty one would let the prompt through to the model.
    """
    root, said, offer = Root(Path(root_path)), "", ""
    try:
        if not is_person:
            raise _refusal("Only a person at an interactive session can answer sca.")
        with root.lock("ledger", wait=_LOCK_SECONDS):
            pass
        with traces.session_state(root_path, event.session_id) as state:
            said = _carry_out(open_catalog(root), state, event.cwd, verb, text)
            if verb in ("yes", "no"):
                state.offer = {}
            # The change is already saved. If this rebuild fails, the next hook event retries it.
            with suppress(Exception):
                projects = Checkouts(rebuild(root), event.cwd).projects_at(event.cwd)
                offer = next_offer(root_path, state, projects) if verb in ("yes", "no") else ""
    except Exception as error:
        problem = classify(error)
        said = said or f"{problem.message} {problem.next_step}"
    return printable(f"sca: {said}\n\n{offer}".strip())

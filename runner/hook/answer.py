"""Works out the hook's answer to one event."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module

from hosts.base.calls import Edit, ToolCall
from hosts.base.hook_events import MARK, OWN_SESSION, HookAnswer, HookEvent, Payload, typed_answer
from hosts.hooks.dialect import Dialect
from hosts.hooks.protocol import host_of
from hosts.reading.tags import unwrap
from pipeline.guards import traces
from pipeline.guards.bash.words import TooComplex
from pipeline.guards.checkouts import Checkouts
from pipeline.guards.compiled import SELF_TEST, Compiled, HookRule
from pipeline.guards.matcher import Chance, Matcher
from pipeline.guards.patterns import Action, CallParser, searcher
from pipeline.guards.session_state import Caller, SessionState
from runner.hook import giving
from runner.hook.loading import HookFailure, load

_MAX_FILE_BYTES = 8 << 20
_NOTHING = HookAnswer()


def _text_on_disk(path: str) -> str:
    # Opening a named pipe would wait for ever, so only a regular file is read.
    if not os.path.isfile(path):
        return ""
    with open(path, errors="replace", encoding="utf-8") as file:
        return file.read(_MAX_FILE_BYTES)


def _real(path: str) -> str:
    return os.path.realpath(path.replace("\0", ""))


def _as_on_disk(actions: Iterable[Action]) -> Iterator[Action]:
    """Resolve symlinks. An edit through a symlink is yielded for both the link and its target."""
    for action in actions:
        if isinstance(action, Edit):
            path = action.path.replace("\0", "")
            edit = action.within(_text_on_disk(path)) if action.old is None else action
            yield from (edit._replace(path=each) for each in dict.fromkeys((path, _real(path))))
        else:
            yield action._replace(folder=_real(action.folder))


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


class _Hook:
    def __init__(
        self, root: str, host: str, dialect: Dialect, event: HookEvent, compiled: Compiled
    ) -> None:
        self._root, self._host, self._dialect = root, host, dialect
        self._event, self._compiled = event, compiled
        self._cwd = _real(event.cwd)
        self._checkouts = Checkouts(compiled, self._cwd)
        self._projects = self._checkouts.projects_at(self._cwd)
        self._caller = Caller(time.time(), event.agent_id, event.call_id, event.transcript)

    def answer(self, sent: Payload) -> HookAnswer:
        event, compiled = self._event, self._compiled
        actions = self._actions(event.call) if event.call else []
        folder_rules = self._folder_rules(event.call, actions) if event.call else []
        if event.call:
            places = (e.path if isinstance(e, Edit) else e.folder for e in actions)
            is_concerned = bool(folder_rules) or any(map(self._checkouts.locate, places))
        else:
            has_rules = bool(self._projects) or any(compiled.everywhere)
            is_concerned = has_rules or traces.has_state(self._root, event.session_id)
        if not is_concerned:
            return _NOTHING
        with traces.session_state(self._root, event.session_id) as state:
            matcher = Matcher(state, self._checkouts.locate, self._dialect.has_failed)
            chances = self._match(matcher, state, actions)
            objection = _joined(*(e.guard.message for e in chances if e.act == "interrupt"))
            reminders = (each.guard.message for each in chances if each.act == "remind")
            context = "" if objection else self._context(state, folder_rules, *reminders)
            offers = event.moment == "start" and self._dialect.is_with_a_person(event, sent)
            notice = giving.next_offer(self._root, state, self._projects) if offers else ""
        with suppress(OSError):
            for each in (each for each in chances if each.act):
                details = event.session_id, each.act, event.moment
                traces.log(self._root, "fired", each.guard.id, *details)
        return HookAnswer(context, objection, notice)

    def _actions(self, call: ToolCall) -> list[Action]:
        guards = self._checkouts.all_guards()
        whole = call.within(_text_on_disk) if any(guard.adds for guard in guards) else call
        try:
            return list(_as_on_disk(CallParser(guards).actions_of(whole)))
        except TooComplex:
            raise HookFailure("command_too_large") from None

    def _folder_rules(self, call: ToolCall, actions: Sequence[Action]) -> list[HookRule]:
        paths = [_real(call.cwd), *(each.path for each in actions if isinstance(each, Edit))]
        return giving.rules_for_call(self._projects, paths, call.command)

    def _match(self, matcher: Matcher, state: SessionState, actions: list[Action]) -> list[Chance]:
        event, caller = self._event, self._caller
        # A host may resend sca's own message (it starts with MARK) as a prompt: not a new turn.
        if event.moment == "prompt" and not event.prompt.lstrip().startswith(MARK):
            text = unwrap(event.prompt).strip()
            is_typed = not text.startswith(("<task-notification", "<agent-notification"))
            return matcher.prompt(caller, self._cwd, text * is_typed, event.turn_id)
        # If the prompt hook is not installed, only a changed turn id shows that a turn has begun.
        if event.turn_id not in ("", state.turn_id) and not event.agent_id and event.call:
            state.start_turn(event.turn_id)
        if event.call:
            return matcher.call(caller, actions, cache(partial(self._dialect.reply_of, event)))
        if event.moment == "finish" and not event.agent_id and event.turn_id in ("", state.turn_id):
            return matcher.finish(caller, may_continue=not event.was_continued)
        if event.moment == "result":
            matcher.result(event.call_id, event.failed)
        elif event.moment in ("start", "subagent", "compaction"):
            matcher.compaction(event.agent_id)
            giving.forget_given(state, event.agent_id)
        return []

    def _context(self, state: SessionState, folder_rules: list[HookRule], *reminders: str) -> str:
        """Return the text to add to the model's context at this event.

        If the host cannot add context before a tool call, the text is kept until the call's result.
        """
        event, silent_at = self._event, self._dialect.silent_at
        if event.moment == "call":
            text = _joined(*reminders, giving.give(state, event.agent_id, folder_rules))
            if text and "call" in silent_at:
                state.waiting[event.call_id], text = text, ""
            return text
        if event.moment == "finish" or event.moment in silent_at:
            return ""
        waiting = state.waiting.pop(event.call_id, "")
        if event.moment == "result" and "prompt" not in silent_at:
            return waiting
        rules = giving.rules_at_start(self._compiled, self._projects, self._host, self._cwd)
        news = (
            giving.take_back(state, event, self._compiled),
            giving.give(state, event.agent_id, rules),
        )
        return _joined(waiting, *news, *reminders)


def _self_test(root: str) -> str:
    from pipeline.guards.bash.shell import steps_in

    load(root, is_start=False)
    works = steps_in("ls", "/") and searcher("a")("a")
    return SELF_TEST.decode() if works else ""


def _read(given_host: str, data: bytes) -> tuple[str, Dialect, Payload, HookEvent | None]:
    try:
        sent = json.loads(data)
        host = given_host or host_of(sent)
        dialect: Dialect = import_module(f"hosts.{host}.dialect").DIALECT
        event = None if not given_host and dialect.has_own_entry() else dialect.read(sent)
        if event and not all(isinstance(e, str) and e for e in (event.session_id, event.cwd)):
            raise TypeError
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise HookFailure("odd_payload") from None
    if event and event.agent_id and event.moment == "prompt":
        event = event._replace(moment="subagent")
    return host, dialect, sent, event


def answer(root: str, given_host: str, data: bytes) -> str:
    """Return the hook's stdout for this stdin. An empty string lets the host go on as usual."""
    if data == SELF_TEST:
        return _self_test(root)
    host, dialect, sent, event = _read(given_host, data)
    if event is None:
        return ""
    typed = event.moment == "prompt" and typed_answer(event.prompt)
    if typed and dialect.takes_answers and os.path.isdir(root):
        from runner.hook.typed import answer_typed

        is_person = OWN_SESSION not in os.environ and dialect.is_with_a_person(event, sent)
        result = HookAnswer(objection=answer_typed(root, event, *typed, is_person))
    elif compiled := load(root, event.moment == "start"):
        result = _Hook(root, host, dialect, event, compiled).answer(sent)
    else:
        return ""
    return json.dumps(dialect.write(event, result)) if any(result) else ""

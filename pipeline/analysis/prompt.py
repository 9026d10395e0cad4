"""What a model reads of a session packet: one line for each event, and only the telling events.

The packet file holds more, for the checks and for the evidence that a record keeps. The prompt is
still one JSON object with the packet's keys, because an agent command may parse it.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from hosts.agent import inert_json
from hosts.events import CUT, RUN
from pipeline.storage.records import Evidence

if TYPE_CHECKING:
    from pipeline.analysis.packet import Packet

STOPPED = "stopped by the user"

_REPLY_CHARS = 400
_LAST_REPLY_CHARS = 150
_COMMAND_CHARS = 70
_STOPPED_CHARS = 160
_FILES_NAMED = 5

Line = dict[str, str]


def _start_of(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def _reply(text: str, limit: int) -> str:
    """The end of a reply, which is what the person answers."""
    return text if len(text) <= limit else "…" + text[-limit:].rpartition(CUT)[2]


def _line(item: Evidence, excerpt: str) -> Line:
    line = {"id": item.id, "kind": item.kind, "excerpt": excerpt}
    # The count of omitted events is of no use here, where still more are omitted.
    parts = (item.note or "").split("; ")
    note = "; ".join(parts[1:] if parts[0].endswith(" omitted") else parts)
    return line | {"note": note} if note else line


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _turn(items: list[Evidence], answered: bool) -> Iterator[Line]:
    """An agent's turn: its last reply and commands, the files it edited, and what was stopped."""
    shown: dict[str, str] = {}
    for item in items:
        if item.kind in ("interrupt", "approval"):
            shown[item.id] = ""
        elif (item.note or "").endswith(STOPPED):
            shown[item.id] = _start_of(item.excerpt, _STOPPED_CHARS)
    rest = [item for item in items if item.id not in shown]
    for item in [each for each in rest if each.kind == "assistant_text"][-1:]:
        shown[item.id] = _reply(item.excerpt, _REPLY_CHARS if answered else _LAST_REPLY_CHARS)
    if edits := [each for each in rest if each.kind == "file_edit"]:
        names = dict.fromkeys(_file_name(each.excerpt.partition("\n")[0]) for each in edits)
        shown[edits[-1].id] = ", ".join(list(names)[-_FILES_NAMED:])
    runs = [each for each in rest if each.kind == "tool_call" and each.excerpt.startswith(RUN)]
    if runs and answered:
        commands = (_start_of(each.excerpt.removeprefix(RUN), _COMMAND_CHARS) for each in runs[-2:])
        shown[runs[-1].id] = " ⏎ ".join(commands)
    return (_line(item, shown[item.id]) for item in items if item.id in shown)


def _lines(evidence: list[Evidence]) -> Iterator[Line]:
    for is_human, group in groupby(evidence, lambda item: item.kind == "user_text"):
        items = list(group)
        if is_human:
            yield from (_line(item, item.excerpt) for item in items)
        else:
            yield from _turn(items, answered=items[-1] is not evidence[-1])


def session_prompt(packet: "Packet") -> str:
    """Ids of the record and the run, and the keys of receipts, are not sent."""
    evidence = list(_lines(packet.evidence))
    shown = {line["id"] for line in evidence}
    signals = [each for each in packet.edit_signals if each.evidence_id in shown]
    hints = filter(None, (packet.rework_hint(each.evidence_id) for each in packet.user_coverage))
    lists: dict[str, Sequence[object]] = {
        "known_lessons": [each.model_dump() for each in packet.known_lessons],
        "evidence": evidence,
        "user_coverage": [each.model_dump() for each in packet.user_coverage],
        "edit_signals": [each.model_dump() | {"path": _file_name(each.path)} for each in signals],
        "rework_hints": [each.model_dump() | {"path": _file_name(each.path)} for each in hints],
    }
    parts = [f'"rule_language":{inert_json(packet.rule_language)}'] if packet.rule_language else []
    for name, items in lists.items():
        gap = ",\n" if name in ("evidence", "known_lessons") else ","
        parts.append(f'"{name}":[{gap.join(map(inert_json, items))}]')
    return "## The packet\n\n{" + ",\n".join(parts) + "}\n"

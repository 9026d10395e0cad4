"""Codex's tool calls: what each one did, and whether it failed."""

import re
from dataclasses import dataclass, field

import msgspec

from hosts.codex import patches
from hosts.codex.rows import Arguments, Payload, Question
from hosts.events import RUN, Event
from hosts.reader import decode_or_none

_TEXT = msgspec.json.Decoder(str)
_ARGUMENTS = msgspec.json.Decoder(Arguments)
_SCRIPT_COMMAND = re.compile(r"""\bcmd"?:\s*"([^"\\]*+(?:\\.[^"\\]*+)*+)""")
_SCRIPT_WORKDIR = re.compile(r'workdir"?:\s*"([^"]+)"')
_EXIT_CODE = re.compile(r'(?:exited with code |Exit code: |"exit_code":\s?)(-?\d+)')
_WRAPPER = re.compile(
    r"^(?:Chunk ID: |Wall time|Original token count: |Script completed|Output:$).*\n|"
    r'"(?:chunk_id|wall_time_seconds|original_token_count)":[^,]*,',
    re.MULTILINE,
)
_FAILURES = ("Script failed", "apply_patch verification failed", "patch rejected", "exec_command f")
_TROUBLE = re.compile(rb'code\\?"?:? ?-?[1-9]|failed|rejected|aborted|blocked')
_BLOCKED_BY_HOOK = re.compile(r'(?:^|"reason":"|Script error:\n)[\w ]+ blocked by PreToolUse hook')
_TOOL_CALL = re.compile(r"\btools\.\w+\(")
_POLLING = frozenset({"wait", "wait_agent", "write_stdin", "update_plan"})


@dataclass(slots=True)
class Call:
    summary: str | None
    """One line for the packet. None for a patch, and for a call that only waits."""
    patch: str = ""
    alone: bool = True
    workdir: str = "."
    questions: list[Question] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def unsettled(self) -> list[Event]:
        """Its edits whose outcome is not yet known."""
        return [event for event in self.events if event.path and event.succeeded is None]


def _script(code: str) -> Call:
    """Code mode: JavaScript that calls one or more tools."""
    commands = "; ".join(_SCRIPT_COMMAND.findall(code)) if "cmd" in code else ""
    if patches.BEGIN in code and "apply_patch" in code:
        summary = RUN + commands if commands and patches.BEGIN not in commands else None
        return Call(summary, patches.unescape(code), alone=len(_TOOL_CALL.findall(code)) == 1)
    workdir = _SCRIPT_WORKDIR.search(code)
    folder = patches.unescape(workdir[1]) if workdir else "."
    return Call(RUN + (patches.unescape(commands) or code), workdir=folder)


def read_call(payload: Payload) -> Call:
    if payload.name in _POLLING:
        return Call(None)
    if payload.type == "custom_tool_call":
        if payload.name == "apply_patch":
            return Call(None, payload.input)
        if payload.name == "exec":
            return _script(payload.input)
        return Call(f"{payload.name} {payload.input}")
    # Arguments are JSON inside a JSON string. A local shell call has an `action` instead.
    text = decode_or_none(_TEXT, payload.arguments)
    given = decode_or_none(_ARGUMENTS, text or payload.action) or Arguments()
    command = given.cmd or given.command
    if isinstance(command, list):
        command = command[-1] if command[1:2] in (["-lc"], ["-c"]) else " ".join(command)
    if payload.name == "apply_patch" or (patches.BEGIN in command and "apply_patch" in command):
        return Call(None, command or given.input, workdir=given.workdir or ".")
    if command:
        return Call(RUN + command, workdir=given.workdir or ".")
    asked = " ".join(question.question for question in given.questions)
    return Call(f"{payload.name} {asked or text or ''}", questions=given.questions)


def may_patch_or_ask(payload: Payload) -> bool:
    """A cheap look at an undecoded call: most only run a command."""
    given = bytes(payload.arguments) + bytes(payload.action)
    return (
        payload.name == "apply_patch"
        or patches.BEGIN in payload.input
        or b"Begin Patch" in given
        or b"questions" in given
    )


def may_report_trouble(output: bytes) -> bool:
    """A cheap look at both ends of undecoded output: most of it is large, and went well."""
    return _TROUBLE.search(output[:240] + output[-90:]) is not None


def stopped_by_user(output: str) -> bool:
    """Did the human refuse or interrupt the call? A hook's refusal may quote any words."""
    said = output.startswith("aborted by user") or "rejected by user" in output[:60]
    return said and not _BLOCKED_BY_HOOK.match(output)


def failure(output: str) -> str | None:
    """The output of a call that failed, less its wrapper. None if it did not fail."""
    # The status leads the output, except in early versions, where it ends it.
    code = _EXIT_CODE.search(output, 0, 200) or (
        output.startswith('{"output"') and _EXIT_CODE.search(output, max(len(output) - 80, 0))
    )
    blocked = _BLOCKED_BY_HOOK.search(output, 0, 2000)
    if blocked or output.startswith(_FAILURES) or (code and code[1] != "0"):
        return _WRAPPER.sub("", output[:300]) + output[300:]
    return None

"""Copilot CLI's tool calls: what each was given, how it ended, and what the human typed in it."""

import re
from collections.abc import Iterator

import msgspec

from hosts.copilot.rows import Data
from hosts.reading.rows import decode_or_none

_REFUSALS = ("The user rejected this tool call", "Plan not approved")
_FEEDBACK = "User feedback:"
_TYPED = "User responded:"
"""Starts an answer that the user typed. One picked from a list starts `User selected:`."""
_EXIT_CODE = re.compile(r"with exit code (-?\d+)>\s*$")
_SHELLS = ("bash", "powershell")


class Arguments(msgspec.Struct, rename="camel"):
    """The arguments of the tools that speak to the user."""

    summary: str = ""
    question: str = ""
    message: str = ""
    requested_schema: object = None


def arguments_of(call: Data) -> Arguments:
    return decode_or_none(msgspec.json.Decoder(Arguments), call.arguments) or Arguments()


def output_of(result: Data) -> str:
    return result.error.message if result.error else result.result.content if result.result else ""


def has_failed(tool: str, result: Data) -> bool:
    """Whether a call failed. Copilot marks a command that exits with an error as a success."""
    if not result.success:
        return True
    if result.shell_execution:
        return bool(result.shell_execution.exit_code)
    status = _EXIT_CODE.search(output_of(result)[-80:]) if tool.endswith(_SHELLS) else None
    return status is not None and status[1] != "0"


def refusal(tool: str, result: Data) -> str | None:
    """Return the user's reason for refusing the call (may be ""), or None if it was not refused."""
    output = output_of(result)
    # A successful call's output could start with the refusal text by chance.
    if (result.success and tool != "exit_plan_mode") or not output.startswith(_REFUSALS):
        return None
    return output.partition(_FEEDBACK)[2].strip()


def _options(schema: object, is_option: bool = False) -> Iterator[str]:
    """Every value that a form offers to pick."""
    if isinstance(schema, dict):
        for key, value in schema.items():
            yield from _options(value, key in ("enum", "const", "default"))
    elif isinstance(schema, list):
        for item in schema:
            yield from _options(item, is_option)
    elif is_option:
        yield str(schema)


def typed_answers(asked: Arguments, result: Data, form: dict[str, object] | None) -> list[str]:
    """Return the answers typed rather than picked. `form` has the field values, if recorded."""
    output = output_of(result)
    if not output.startswith(_TYPED):
        return []
    values = form.values() if form else [output.removeprefix(_TYPED)]
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    options = {"", "true", "false", *_options(asked.requested_schema)}
    return [item.strip() for item in items if isinstance(item, str) and item.strip() not in options]

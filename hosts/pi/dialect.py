"""pi's tools. Its events come from sca's own extension, plugin.js."""

from hosts.base.hook_events import Moment
from hosts.hooks.dialect import Dialect
from hosts.reading.tool_calls import Tools


class PiDialect(Dialect):
    tools = Tools(commands=("bash", "powershell"), edits=("edit", "write"))
    silent_at: tuple[Moment, ...] = ("call",)


DIALECT = PiDialect()

"""OpenCode 1 and 2's tool names. Hook events come from sca's own plugin, plugin.js."""

from hosts.hooks.dialect import Dialect
from hosts.reading.tool_calls import Tools


class OpenCodeDialect(Dialect):
    tools = Tools(
        commands=("bash", "shell"),
        edits=("edit", "write", "multiedit"),
        patches=("apply_patch", "patch"),
        delegates=("skill", "task", "subagent"),
    )
    # A plugin can stop a prompt only by failing, which OpenCode shows as a server error.
    takes_answers = False


DIALECT = OpenCodeDialect()

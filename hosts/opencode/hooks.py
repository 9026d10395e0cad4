"""OpenCode's hooks: one plugin file that works in both OpenCode 1 and 2."""

from hosts.hooks.plugin_hooks import PluginHooks


class OpenCodeHooks(PluginHooks):
    package = "hosts.opencode"
    lacks = ("offer", "answers")
    caveat = "`opencode run` exits before a turn is continued. `uses` cannot name its MCP tools."

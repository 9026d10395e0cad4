"""OpenCode's hooks, which are one plugin for both of its generations."""

from hosts.hooks.plugin_hooks import PluginHooks


class OpenCodeHooks(PluginHooks):
    package = "hosts.opencode"
    lacks = ("offer", "answers")
    caveat = "`opencode run` exits before a turn is continued. `uses` cannot name its MCP tools."

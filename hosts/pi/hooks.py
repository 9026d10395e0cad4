"""pi's hooks, which are an extension."""

from hosts.hooks.plugin_hooks import PluginHooks


class PiHooks(PluginHooks):
    package = "hosts.pi"
    lacks = ("uses", "subagents")

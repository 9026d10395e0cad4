"""The hosts that sca knows. Each is imported when it is first used; listing names imports none."""

from collections.abc import Iterator, MutableMapping
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hosts.host import BasicHost


class Registry(MutableMapping[str, "BasicHost"]):
    """Maps a host's name to the host. An entry is a host, or its class as `module:Class`."""

    def __init__(self, entries: "dict[str, str | BasicHost]") -> None:
        self._entries = entries
        self._loaded: dict[str, BasicHost] = {}

    def __getitem__(self, name: str) -> "BasicHost":
        entry = self._entries[name]
        if not isinstance(entry, str):
            return entry
        if entry not in self._loaded:
            module, _, class_name = entry.partition(":")
            self._loaded[entry] = getattr(import_module(module), class_name)()
        return self._loaded[entry]

    def __setitem__(self, name: str, host: "str | BasicHost") -> None:
        self._entries[name] = host

    def __delitem__(self, name: str) -> None:
        del self._entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def on_by_default(self) -> list[str]:
        """The default of the `hosts` setting. A host that was added as an object is on too."""
        given = (name for name, entry in self._entries.items() if not isinstance(entry, str))
        return list(dict.fromkeys([*DEFAULT_HOSTS, *given]))


DEFAULT_HOSTS = ("claude", "codex")

HOSTS = Registry(
    {
        "claude": "hosts.claude:Claude",
        "codex": "hosts.codex:Codex",
        "pi": "hosts.pi:Pi",
        "copilot": "hosts.copilot:Copilot",
        "opencode": "hosts.opencode:OpenCode",
        "gemini": "hosts.gemini:Gemini",
        "cursor": "hosts.cursor:Cursor",
    }
)

"""The hosts that sca knows. Each is imported when it is first used; listing names imports none."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hosts.base.host import Host

CLASSES = {
    "claude": "hosts.claude.host:Claude",
    "codex": "hosts.codex.host:Codex",
    "pi": "hosts.pi.host:Pi",
    "copilot": "hosts.copilot.host:Copilot",
    "opencode": "hosts.opencode.host:OpenCode",
    "gemini": "hosts.gemini.host:Gemini",
    "cursor": "hosts.cursor.host:Cursor",
}
DEFAULT_HOSTS = ("claude", "codex")


@cache
def _load(name: str) -> "Host":
    module, _, class_name = CLASSES[name].partition(":")
    host: Host = getattr(import_module(module), class_name)()
    return host


class _Hosts(Mapping[str, "Host"]):
    def __getitem__(self, name: str) -> "Host":
        return _load(name)

    def __contains__(self, name: object) -> bool:
        return name in CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter(CLASSES)

    def __len__(self) -> int:
        return len(CLASSES)


HOSTS = _Hosts()
"""Each host by its name, in the home that sca's environment selects."""

"""The hosts that sca knows. Each is imported when it is first used; listing names imports none."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hosts.host import Host

_CLASSES = {
    "claude": "Claude",
    "codex": "Codex",
}
"""Each host's name, which is also its sub-package, and the class there that implements `Host`."""

DEFAULT_HOSTS = ("claude", "codex")


@cache
def _load(name: str) -> "Host":
    class_name = _CLASSES[name]
    host: Host = getattr(import_module(f"hosts.{name}"), class_name)()
    return host


class _Hosts(Mapping[str, "Host"]):
    def __getitem__(self, name: str) -> "Host":
        return _load(name)

    def __contains__(self, name: object) -> bool:
        return name in _CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


HOSTS: Mapping[str, "Host"] = _Hosts()

if TYPE_CHECKING:
    # mypy cannot follow the import by name, so these let it check each class against `Host`.
    from hosts import claude, codex

    _CHECKED: list[Host] = [claude.Claude(), codex.Codex()]

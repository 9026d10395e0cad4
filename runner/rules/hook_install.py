"""Plans and makes the changes to the hosts' hook files: one fixed entry for each event."""

import difflib
import shlex
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from hosts.base.errors import ScaError
from hosts.base.hooks import Hooks
from hosts.hooks.file import HooksFile
from hosts.registry import HOSTS
from pipeline.base import durable
from pipeline.base.secrets import mask
from pipeline.storage.root import Root
from runner.base.homes import homes_of
from runner.base.settings import Settings

_MODULE = " -m runner.hook "
# Python exits 2 when it cannot start a program, and to a host that status refuses the call.
_NEVER_FAILS = " || true"


ONLY_TWO_HOSTS = "Guards and local rules work in Claude Code and Codex only."


class HookHome(NamedTuple):
    host: str
    title: str
    hooks: Hooks


def live_homes(settings: Settings, only: str | None = None) -> list[HookHome]:
    """The homes with hooks in which an agent may run. A folder of copied transcripts is none."""
    return [
        HookHome(name, host.title, hooks)
        for name in ([only] if only else settings.hosts)
        for place, host in enumerate(homes_of(settings, name))
        if (hooks := host.hooks()) and (place == 0 or host.looks_like_a_home())
    ]


def hosts_without_hooks(settings: Settings) -> list[str]:
    """The titles of the hosts that are turned on, and that no guard or local rule reaches."""
    return [HOSTS[name].title for name in settings.hosts if not HOSTS[name].hooks()]


def hook_argv(root: Root) -> list[str]:
    """A hook starts in the user's project. -E and -P keep that project's modules out of it."""
    return [sys.executable, "-EP", *_MODULE.split(), str(root.path)]


def hook_command(root: Root) -> str:
    return shlex.join(hook_argv(root)) + _NEVER_FAILS


def _is_own_command(command: str) -> bool:
    """Whether sca wrote this command, for any data root and any Python."""
    with suppress(ValueError):
        _, *words = shlex.split(command)
        return words[:3] == ["-EP", *_MODULE.split()] and words[4:] == _NEVER_FAILS.split()
    return False


def hooks_file(home: HookHome) -> HooksFile:
    return HooksFile(home.hooks.file, _is_own_command)


@dataclass(frozen=True)
class HookFileChange:
    home: HookHome
    before: str | None
    after: str | None
    """None if the file is absent."""
    containers: set[str] | None = None
    """For a first install, what the file had already: see `HooksFile.containers`."""
    note: str | None = None

    @property
    def diff(self) -> str:
        """Masked, since a settings file may hold keys next to its hooks."""
        path = str(self.home.hooks.file)
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        return mask("\n".join(difflib.unified_diff(old, new, path, path, n=2, lineterm="")))


def _notes_path(root: Root) -> Path:
    return root.runtime / "guards" / "found_in_hook_files.json"


def _containers_found(root: Root) -> dict[str, set[str]]:
    """What each file had before the install. Without this, an uninstall drops what is empty."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_notes_path(root).read_bytes(), type=dict[str, set[str]])
    return {}


def _in_use(homes: list[HookHome]) -> list[HookHome]:
    """Return the homes of installed hosts, or every home if no host is installed yet."""
    used = [h for h in homes if h.hooks.file.parent.is_dir() or shutil.which(h.host)]
    return used or homes


def plan_install(root: Root, homes: list[HookHome]) -> list[HookFileChange]:
    """The changes that an install needs. If one file cannot be parsed, there is no plan."""
    if not homes:
        raise ScaError("hooks_unsupported", ONLY_TWO_HOSTS, "Name one of them with --host.")
    changes = []
    for home in _in_use(homes):
        file = hooks_file(home)
        containers = None if file.entries() else file.containers()
        file.install(hook_command(root))
        note = (
            f"{home.title} will ask you to trust the hooks at its next interactive start. Until "
            "you do, it skips them without a word. Sessions that are open now do not get them."
        )
        if file.text != file.original:
            durable.check_writable(file.path)
            shown = note if home.hooks.asks_for_trust else None
            changes.append(HookFileChange(home, file.original, file.text, containers, shown))
    return changes


def plan_uninstall(root: Root, homes: list[HookHome]) -> list[HookFileChange]:
    changes = []
    for home in homes:
        file = hooks_file(home)
        if not (entries := file.entries()):
            continue
        durable.check_writable(file.path)
        stays = file.uninstall(keep=_containers_found(root).get(str(file.path), ()))
        moves_others = home.hooks.asks_for_trust and not all(each.is_last for each in entries)
        note = f"The hooks after sca's move up, so {home.title} will ask you to trust them again."
        after = file.text if stays else "{}\n" if file.path.is_symlink() else None
        changes.append(
            HookFileChange(home, file.original, after, note=note if moves_others else None)
        )
    return changes


def carry_out(root: Root, changes: Iterable[HookFileChange]) -> None:
    """Make the changes, unless a file is no longer what the user was shown."""
    with root.lock("hooks"):
        found, written, removed = _containers_found(root), {}, []
        for change in changes:
            path = change.home.hooks.file
            if hooks_file(change.home).original != change.before:
                message = f"{path} changed while you were looking at the diff."
                raise ScaError("file_changed", message, "Run it again.", retryable=True)
            if change.containers is not None:
                found[str(path)] = change.containers
            if change.after is None:
                removed.append(path)
            else:
                # A settings file is often a symlink into a repository of dotfiles.
                written[path.resolve()] = change.after.encode()
        root.make(_notes_path(root).parent)
        durable.write(_notes_path(root), msgspec.json.encode(found))
        durable.write_all(written)
        for path in removed:
            path.unlink()

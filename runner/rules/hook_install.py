"""Plans and makes the changes to the hosts' hook files: one fixed entry for each event."""

import difflib
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from hosts.base.errors import ScaError
from hosts.base.files import read_small_file
from hosts.base.hooks import Hooks
from hosts.registry import HOSTS
from pipeline.base import durable
from pipeline.base.secrets import mask
from pipeline.storage.root import Root
from runner.base.homes import homes_of
from runner.base.settings import Settings

_MODULE = ("-EP", "-m", "runner.hook")
"""A hook's cwd is the user's project. -E and -P stop Python from importing modules from there."""
_SHARE_AN_ENTRY = ("claude", "codex")
"""Hosts that the hook recognises by their payloads. Any other host's name is passed in argv."""
_LARGEST_FILE = 8 << 20
_FILE = "file"
"""A marker in `HookFileChange.containers`: the file itself existed before the install."""
_BOM = "\ufeff"


class HookHome(NamedTuple):
    host: str
    title: str
    folder: Path
    hooks: Hooks

    def text(self) -> str | None:
        """Return the text of the hooks' file, with any BOM. None if there is no such file."""
        path = self.hooks.file
        try:
            return read_small_file(path, _LARGEST_FILE).decode() if path.exists() else None
        except UnicodeDecodeError:
            message = f"{path} is not UTF-8, so sca leaves it alone."
            raise ScaError("settings_unreadable", message, "Mend that file.") from None

    def content(self) -> str:
        return (self.text() or "").removeprefix(_BOM)

    @property
    def is_in_use(self) -> bool:
        return self.folder.is_dir() or bool(shutil.which(self.host))


def live_homes(settings: Settings, only: str | None = None) -> list[HookHome]:
    """List the host homes that support hooks, leaving out folders of copied transcripts."""
    return [
        HookHome(name, host.title, host.home(), hooks)
        for name in ([only] if only else settings.hosts)
        for place, host in enumerate(homes_of(settings, name))
        if (hooks := host.hooks()) and (place == 0 or host.looks_like_a_home())
    ]


def every_home(settings: Settings) -> list[HookHome]:
    """Return `live_homes`, plus the homes of turned-off hosts that still have sca's hooks."""
    return [
        home
        for name in HOSTS
        for home in live_homes(settings, name)
        if name in settings.hosts or _names_the_hook(home)
    ]


def _names_the_hook(home: HookHome) -> bool:
    with suppress(ScaError):
        return _MODULE[-1] in home.content()
    return False


def hook_argv(root: Root, host: str = _SHARE_AN_ENTRY[0]) -> list[str]:
    return [sys.executable, *_MODULE, str(root.path), *[host] * (host not in _SHARE_AN_ENTRY)]


@dataclass(frozen=True)
class HookFileChange:
    home: HookHome
    before: str | None
    after: str | None
    """None if the file is absent."""
    containers: set[str] | None = None
    """Set on a first install, for uninstall: the file's existing sections and any new folders."""
    note: str | None = None

    @property
    def diff(self) -> str:
        """The unified diff, with secrets masked, since a settings file may contain API keys."""
        path = str(self.home.hooks.file)
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        return mask("\n".join(difflib.unified_diff(old, new, path, path, n=2, lineterm="")))


def _notes_path(root: Root) -> Path:
    return root.runtime / "guards" / "found_in_hook_files.json"


def _containers_found(root: Root) -> dict[str, set[str]]:
    """Return the `containers` saved at install, by file, so uninstall keeps existing sections."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_notes_path(root).read_bytes(), type=dict[str, set[str]])
    return {}


def _changed(home: HookHome, before: str | None, content: str) -> str:
    durable.check_writable(home.hooks.file)
    return _BOM * (before or "").startswith(_BOM) + content


def plan_install(root: Root, homes: list[HookHome]) -> list[HookFileChange]:
    """Return the changes that an install needs. Raise if any file cannot be parsed.

    Hosts that are not on this machine are left out, unless that would leave none.
    """
    if not homes:
        step = "Add one to `hosts` in config.toml, or name it with --host."
        raise ScaError("hooks_unsupported", "No host is turned on.", step)
    changes = []
    for home in [each for each in homes if each.is_in_use] or homes:
        hooks, before, content = home.hooks, home.text(), home.content()
        if (wanted := hooks.installed(content, hook_argv(root, home.host))) == content:
            continue
        new_folders = (each for each in hooks.file.parents if not each.exists())
        found = {
            *hooks.containers(content),
            *map(str, new_folders),
            *[_FILE] * (before is not None),
        }
        asks = (
            f"{home.title} will ask you to trust the hooks at its next interactive start. Until "
            "you do, it skips them without a word. Sessions that are open now do not get them."
        )
        note = asks if hooks.asks_for_trust else hooks.caveat and f"{home.title}: {hooks.caveat}"
        is_first = hooks.program_in(content) is None
        after = _changed(home, before, wanted)
        changes.append(HookFileChange(home, before, after, found if is_first else None, note))
    return changes


def plan_uninstall(root: Root, homes: list[HookHome]) -> list[HookFileChange]:
    changes = []
    for home in homes:
        hooks, before, content = home.hooks, home.text(), home.content()
        if hooks.program_in(content) is None:
            continue
        found = _containers_found(root).get(str(hooks.file), set())
        after: str | None = _changed(home, before, hooks.uninstalled(content, found))
        if not (after or _FILE in found):
            after = "{}\n" if hooks.file.is_symlink() else None
        note = f"The hooks after sca's move up, so {home.title} will ask you to trust them again."
        moves_others = hooks.asks_for_trust and hooks.moves_others(content)
        changes.append(HookFileChange(home, before, after, note=note if moves_others else None))
    return changes


def carry_out(root: Root, changes: Iterable[HookFileChange]) -> None:
    """Make the changes, unless a file is no longer what the user was shown."""
    with root.lock("hooks"):
        found, written, removed = _containers_found(root), {}, []
        for change in changes:
            path = change.home.hooks.file
            if change.home.text() != change.before:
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
            # The folders that the install made go too, unless something else is in them now.
            with suppress(OSError):
                for folder in (e for e in path.parents if str(e) in found.get(str(path), ())):
                    folder.rmdir()

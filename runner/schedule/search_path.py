"""The PATH of the scheduled job, which must outlast the shell that installs it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hosts.agent import CallFailed
from hosts.host import HasCli
from hosts.program import Program
from hosts.registry import HOSTS
from runner.homes import homes_of
from runner.settings import Settings, argv_of

_SYSTEM = ("/usr/local/bin", "/usr/bin", "/bin")
_PER_SHELL = "fnm_multishells"
"""fnm makes a link in this folder for each shell, and a logout or a restart removes it."""


def _lasting(folder: Path) -> Iterator[Path]:
    """A link follows upgrades, so it comes first. Its target serves if the link goes away."""
    if _PER_SHELL not in folder.parts:
        yield folder.absolute()
    yield folder.resolve()


def _may_run_a_key_command(settings: Settings) -> bool:
    homes = (host for name in HOSTS for host in homes_of(settings, name))
    clis = (host.cli(settings.tuning(host.name)) for host in homes if isinstance(host, HasCli))
    try:
        return any(cli.runs_key_command() for cli in clis if isinstance(cli, Program))
    except (CallFailed, OSError):
        # A drain reports the unreadable settings, and the job must work once they are mended.
        return True


def search_path(settings: Settings) -> str:
    """The folders of the programs that a drain starts, in the order of the user's own PATH."""
    commands = filter(None, (settings.agent_command, settings.notify_command))
    names = [*HOSTS, "node", "notify-send", *(argv_of(command)[0] for command in commands)]
    needed = {Path(found).parent for found in map(shutil.which, names) if found}
    own = [Path(folder) for folder in os.get_exec_path()]
    first = [str(each) for folder in own if folder in needed for each in _lasting(folder)]
    folders = [*first, *_SYSTEM]
    if _may_run_a_key_command(settings):
        # It is often a script, which may start any program. At the end, these folders hide nothing.
        rest = (folder for folder in own if folder.is_absolute() and os.access(folder, os.X_OK))
        folders += [str(each) for folder in rest for each in _lasting(folder)]
    return ":".join(dict.fromkeys(folders))

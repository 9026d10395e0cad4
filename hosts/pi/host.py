"""pi's `Host` class: finds its sessions, and provides its reader, CLI and hooks."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import MappingProxyType

from hosts.base.agent import Tuning
from hosts.base.events import Head, ReadOptions, Transcript
from hosts.base.files import list_files
from hosts.base.host import Host
from hosts.pi.cli import PiCli
from hosts.pi.head import id_in, read_head
from hosts.pi.hooks import PiHooks
from hosts.pi.instructions import PiInstructions
from hosts.pi.reader import PiReader
from hosts.pi.settings import read_settings

_SESSION_FOLDER = "PI_CODING_AGENT_SESSION_DIR"


class Pi(Host):
    name = title = "pi"
    home_variable = "PI_CODING_AGENT_DIR"
    place_variables = (_SESSION_FOLDER,)
    usual_home = ".pi/agent"
    history_folders = MappingProxyType({"sessions": (1,)})
    home_marks = ("auth.json", "models.json")
    session_variable = "PI_SESSION_ID"

    def head(self, locator: Path) -> Head | None:
        return read_head(locator)

    def read(self, locator: Path, head: Head, options: ReadOptions) -> Transcript:
        return PiReader(head, options, self.home()).read_file(locator)

    def _chosen_folder(self) -> Path | None:
        """Return the user's custom session folder, if any. It may be relative to each workspace."""
        from_shell = None if self.home_variables() else os.environ.get(_SESSION_FOLDER)
        chosen = from_shell or read_settings(self.home()).session_dir
        return Path(os.path.expanduser(chosen)) if chosen else None  # noqa: PTH111

    def _folders(self, starts: Iterable[Path] = ()) -> list[Path]:
        folders = [self.home() / "sessions"]
        if chosen := self._chosen_folder():
            folders += [chosen] if chosen.is_absolute() else [start / chosen for start in starts]
        return [folder.resolve() for folder in folders]

    def _files_in(self, folders: Iterable[Path]) -> Iterator[str]:
        """List the sessions in these folders. Subagents' files are nested deeper, and left out."""
        found = (path for folder in folders for path in list_files(str(folder), 1, (".jsonl",)))
        return iter(dict.fromkeys(found))

    def transcripts(self) -> Iterator[str]:
        return self._files_in(self._folders())

    def holds(self, locator: str) -> bool:
        return super().holds(locator) or Path(locator).parent in self._folders()

    def live_transcripts(self, workspace: Path) -> list[Path]:
        # The command may run in a folder below the one that the session started in.
        starts = [workspace, *workspace.parents]
        usual, *chosen = self._folders(starts)
        separators = str.maketrans("/\\:", "---")
        own = [usual / f"--{str(start)[1:].translate(separators)}--" for start in starts]
        return list(map(Path, self._files_in([*own, *chosen])))

    def unread_history(self) -> Iterator[tuple[Path, str]]:
        if (chosen := self._chosen_folder()) and not chosen.is_absolute():
            step = "Give their files to `sca register --transcript`."
            yield chosen, f"pi keeps sessions in each project's {chosen}, which is not read. {step}"

    def cli(self, tuning: Tuning) -> PiCli:
        # For a non-default home, unset the session folder variable: it belongs to the default home.
        variables = self.home_variables()
        return PiCli(self.home(), tuning, variables and variables | {_SESSION_FOLDER: ""})

    def labels(self, locator: str) -> list[str]:
        return [id_in(locator), *super().labels(locator)]

    def hooks(self) -> PiHooks:
        return PiHooks(self.home() / "extensions" / "sca.js")

    def instructions(self) -> PiInstructions:
        return PiInstructions(self.home())

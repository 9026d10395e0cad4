"""The data root: where each file lives, and the locks that guard them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hosts.base.errors import ScaError

_LOCK_SECONDS = 30


class Root:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.ledger = path / "accepted_rules.md"
        self.forgotten = path / "forgotten.md"
        self.recap_journal = path / "recap_journal.md"
        self.records = path / "records"
        self.sessions = path / "sessions"
        self.runtime = path / "runtime"
        self.catalog = self.runtime / "catalog.cache"
        self.packets = self.runtime / "packets"
        self.revised = self.runtime / "revised"
        """An empty file, touched whenever any candidate changes. The hook watches its mtime."""

    @classmethod
    def choose(cls, given: Path | None) -> "Root":
        path = given or os.environ.get("SCA_DATA_ROOT") or "~/.session-correction-analysis"
        return cls(Path(path).expanduser().absolute())

    def make(self, folder: Path) -> Path:
        """Create a folder below the root. Each level is readable by its owner only."""
        if not folder.is_dir():
            if folder != self.path:
                self.make(folder.parent)
            folder.mkdir(0o700, parents=True, exist_ok=True)
        # Make a root that the user created private too, unless it holds files that are not sca's.
        is_open = folder == self.path and folder.stat().st_mode & 0o077
        if is_open and set(folder.iterdir()) <= set(vars(self).values()):
            folder.chmod(0o700)
        return folder

    @contextmanager
    def lock(self, name: str, wait: float = _LOCK_SECONDS) -> Iterator[None]:
        """Hold the lock of this name.

        Lock files are never deleted, since a new file would let a second process take the lock.
        """
        from filelock import FileLock, Timeout

        self.make(self.path)
        path = self.make(self.runtime / "locks") / f"{name}.lock"
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(path, timeout=wait, mode=0o600, fallback_to_soft=False))
            except Timeout:
                message = f"Another sca process holds the lock on {name[:12]}."
                raise ScaError("busy", message, "Try again shortly.", retryable=True) from None
            yield

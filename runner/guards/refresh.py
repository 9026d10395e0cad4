"""Rebuilds the hook's compiled file after a command that has changed the rules or the projects.

The hook would notice the change and ask for this itself, but an agent would have to wait for it.
Every run of sca imports this module, so it imports the rest only when there is work to do.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hosts.errors import ScaError
from pipeline.storage.root import Root


def _times(root: Root) -> list[int]:
    times = []
    for path in (root.ledger, root.path / "projects.md"):
        with suppress(OSError):
            times.append(path.stat().st_ctime_ns)
    return times


@contextmanager
def refreshing_compiled_file(root: Root) -> Iterator[None]:
    before = _times(root)
    yield
    # The folder exists once hooks have been installed, or a guard has been proposed or set.
    if _times(root) != before and (root.runtime / "guards").is_dir():
        from pipeline.guards.compiling import rebuild

        # The command's own change is safe by now, and the hook tries again.
        with suppress(ScaError, OSError):
            rebuild(root)

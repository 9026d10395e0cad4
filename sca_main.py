"""Where the `sca` script and the scheduled job start.

sca's packages have common names, such as `pipeline`. This module's name is unique, so it can set
the import path in order before any of them is imported.
"""

import atexit
import gc
import os
import sys


def _put_pythonpath_last() -> None:
    """Keep the user's own packages from standing in for sca's, or for its libraries.

    The folders stay on the path, because some installers provide the libraries that way. The
    variable is left as it is, for the programs that sca starts.
    """
    if given := os.environ.get("PYTHONPATH"):
        foreign = set(map(os.path.abspath, given.split(os.pathsep)))
        foreign.discard(os.path.dirname(__file__))  # noqa: PTH120
        sys.path.sort(key=lambda folder: folder in foreign)


def main() -> None:
    _put_pythonpath_last()
    # Modules, rows and catalog entries come by the hundred thousand, and are rarely garbage.
    gc.set_threshold(100_000)
    # Python searches them all for cycles as it exits, unless they are frozen.
    atexit.register(gc.freeze)

    from runner import cli

    cli.main()


if __name__ == "__main__":
    main()

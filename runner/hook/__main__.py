"""`python -m runner.hook DATA_ROOT`. On any fault it answers nothing, and so the call goes on."""

import sys
from contextlib import suppress

from pipeline.guards.traces import log
from runner.hook.answer import Fault, answer


def main(root: str) -> None:
    try:
        sys.stdout.write(answer(root, sys.stdin.buffer.read()))
    except Exception as error:
        # Only the type is logged: an exception's text may quote a command.
        name = error.args[0] if isinstance(error, Fault) else type(error).__name__
        with suppress(OSError):
            log(root, "faults", name)


if __name__ == "__main__":
    main(sys.argv[1])

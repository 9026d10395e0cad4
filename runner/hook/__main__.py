"""`python -m runner.hook DATA_ROOT [HOST]`. On any error it prints nothing and exits 0."""

import gc
import os
import signal
import sys
from contextlib import suppress

_TIME_LIMIT_SECONDS = 8


def main(root: str, host: str = "") -> None:
    from pipeline.guards.traces import log
    from runner.hook.answer import answer
    from runner.hook.loading import HookFailure

    def give_up(*_: object) -> None:
        raise HookFailure("too_slow")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_TIME_LIMIT_SECONDS)
    try:
        print(answer(root, host, sys.stdin.buffer.read()), end="", flush=True)
    except Exception as error:
        # Only the type is logged: an exception's text may quote a command.
        name = error.args[0] if isinstance(error, HookFailure) else type(error).__name__
        with suppress(OSError):
            log(root, "faults", name)


if __name__ == "__main__":
    # An agent waits for this process, so it neither collects garbage nor unloads its modules.
    gc.disable()
    main(*sys.argv[1:3])
    os._exit(0)

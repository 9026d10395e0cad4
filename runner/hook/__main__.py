"""`python -m runner.hook DATA_ROOT`. On any fault it answers nothing, and so the call goes on."""

import gc
import os
import sys
from contextlib import suppress


def main(root: str) -> None:
    from pipeline.guards.traces import log
    from runner.hook.answer import HookFailure, answer

    try:
        print(answer(root, sys.stdin.buffer.read()), end="", flush=True)
    except Exception as error:
        # Only the type is logged: an exception's text may quote a command.
        name = error.args[0] if isinstance(error, HookFailure) else type(error).__name__
        with suppress(OSError):
            log(root, "faults", name)


if __name__ == "__main__":
    # An agent waits for this process, so it neither collects garbage nor unloads its modules.
    gc.disable()
    main(sys.argv[1])
    os._exit(0)

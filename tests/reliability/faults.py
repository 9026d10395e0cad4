"""Runs sca with its Nth write step failing: its arguments are `kill|full N ARGUMENTS...`.

A step is a call that changes the disk or makes a change durable. The fault comes just before it,
and a full disk then stays full.
"""

import errno
import os
import runpy
import signal
import sys
from pathlib import Path

mode, left = sys.argv[1], int(sys.argv[2])


def step():
    global left
    left -= 1
    if left == 0:
        os.write(2, b"FAULT\n")
        if mode == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
    if left <= 0:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def deletes_something(path, folder):
    """`shutil.rmtree` names each file by its open folder, which is then not -1."""
    return folder != -1 or (str(path).startswith(os.environ["HOME"]) and os.path.lexists(path))


def audit(event, arguments):
    # A full disk does not stop a deletion.
    if event in ("os.remove", "os.rmdir") and mode == "kill" and deletes_something(*arguments):
        step()
    if event not in ("open", "os.rename", "os.mkdir") or not isinstance(arguments[0], (str, Path)):
        return
    ours = str(arguments[0]).startswith(os.environ["HOME"]) and "/locks" not in str(arguments[0])
    if ours and (event != "open" or arguments[2] & os.O_CREAT):
        step()


def fsync(descriptor, real=os.fsync):
    step()
    real(descriptor)


os.fsync = fsync
sys.addaudithook(audit)
sys.argv = ["sca", *sys.argv[3:]]
runpy.run_module("runner", run_name="__main__", alter_sys=True)

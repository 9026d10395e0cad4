"""Starts `python -m MODULE` as a real process, without paying for the imports each time."""

import atexit
import json
import os
import select
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

REPO = Path(__file__).parents[2]
LOCALE = {"LANG": "C.UTF-8"}


def can_fork(env):
    """False if the environment holds something that Python reads only as it starts."""
    return {k: v for k, v in env.items() if k.startswith(("PYTHON", "LANG", "LC_"))} == LOCALE


@cache
def _server():
    """The socket of this test process's fork server, which ends when the socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", "tests.support.fork_server", str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            cwd=REPO,
            # A module that reads HOME while it is imported finds nothing there.
            env=LOCALE | {"HOME": "/nonexistent", "PATH": ""},
            pass_fds=[theirs.fileno()],
        )
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


class Process:
    """A command's process. It takes over `streams`: descriptors for stdin, stdout and stderr."""

    def __init__(self, module, arguments, cwd, env, streams):
        self.args = [module, *arguments]
        self.returncode = None
        ours, theirs = socket.socketpair()
        descriptors = [theirs.detach(), *streams]
        socket.send_fds(_server(), [b"."], descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        request = {
            "module": module,
            "arguments": arguments,
            "cwd": Path(cwd).absolute(),
            "env": env,
        }
        with ours:
            ours.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
            self._reports = ours.makefile("rb", buffering=0)
        self.pid = int(self._reports.readline())

    def _has_ended(self, timeout):
        if self.returncode is None and select.select([self._reports], [], [], timeout)[0]:
            with self._reports:
                self.returncode = int(self._reports.readline())
        return self.returncode is not None

    def poll(self):
        self._has_ended(0)
        return self.returncode

    def wait(self, timeout=None):
        if not self._has_ended(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Forked(Process):
    """A process with the methods of a `subprocess.Popen` that has three pipes."""

    def __init__(self, module, arguments, cwd, env):
        (stdin, write), (read, stdout), (read_errors, stderr) = os.pipe(), os.pipe(), os.pipe()
        self.stdin = os.fdopen(write, "wb")
        self.stdout, self.stderr = os.fdopen(read, "rb"), os.fdopen(read_errors, "rb")
        super().__init__(module, arguments, cwd, env, [stdin, stdout, stderr])

    def _feed(self, data):
        with suppress(BrokenPipeError), self.stdin:
            self.stdin.write(data)

    def communicate(self, input=None, timeout=None):
        """Unlike Popen's, this kills a process that outlasts the timeout."""
        with self.stdout, self.stderr, ThreadPoolExecutor() as threads:
            threads.submit(self._feed, input or b"")
            outputs = [threads.submit(stream.read) for stream in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return tuple(output.result() for output in outputs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in (self.stdout, self.stderr, self.stdin):
            with suppress(BrokenPipeError):
                stream.close()
        self.wait()

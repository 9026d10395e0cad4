"""Starts all of sca's subprocesses. Each gets a process group, which is killed when it exits."""

import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

MAX_OUTPUT_BYTES = 16 << 20
MAX_STEPS = 4
"""The most model requests in one analysis call. Each request resends the whole prompt."""
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 2
_SLEEP_SECONDS = 5
"""A gap this long between two polls means that the machine slept."""

Cut = Literal["timeout", "stopped", "overflow", "looping"]

stopping = threading.Event()
"""Set on SIGTERM or Ctrl-C: every running process is ended, whichever thread waits for it."""


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: bytes
    stderr: bytes
    cut: Cut | None = None
    """Why sca ended the process, if it did."""
    slept: bool = False

    @property
    def last_words(self) -> str:
        """The end of what it printed, for an error message."""
        return " ".join(
            (self.stderr.strip() or self.stdout)[-400:].decode(errors="replace").split()
        )


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    open_until: bytes = b"",
    through_file: bool = False,
    step_mark: bytes = b"",
) -> Finished:
    """Run a program until it exits or exceeds a limit.

    `open_until`: keep stdin open until stdout has these bytes, for a server that exits on EOF.
    `through_file`: send stdout to a file, for a program that exits without flushing a pipe.
    `step_mark`: kill the program once it has printed these bytes more than `MAX_STEPS` times.
    """
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() if through_file else nullcontext() as file,
        subprocess.Popen(
            argv,
            0,
            stdin=pipe,
            stdout=file or pipe,
            stderr=pipe,
            env=env,
            cwd=cwd,
            start_new_session=True,
        ) as process,
    ):
        try:
            stdout, stderr, cut, slept = _exchange(process, stdin, timeout, open_until, step_mark)
        finally:
            _end_group(process)
        if file:
            file.seek(0)
            stdout = file.read(MAX_OUTPUT_BYTES)
    return Finished(process.returncode, stdout, stderr, cut, slept)


def run_in_foreground(argv: Sequence[str]) -> int:
    """Run a program that needs the terminal, such as an editor, and return its exit status."""
    return subprocess.run(argv, check=False).returncode


def _exchange(
    process: subprocess.Popen[bytes],
    stdin: bytes,
    timeout: float,
    open_until: bytes,
    step_mark: bytes,
) -> tuple[bytes, bytes, Cut | None, bool]:
    """Like `communicate`, but cap the output and do not count system sleep towards the timeout."""
    assert process.stdin and process.stderr
    stdout, stderr, unsent = bytearray(), bytearray(), memoryview(stdin)
    cut: Cut | None = None
    slept, waited, polled = False, 0.0, time.time()
    steps = 0
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        if process.stdout:
            selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while cut is None:
            # Do not wait for EOF after it exits: a leftover child may keep the pipes open.
            exited = process.poll() is not None
            ready = selector.select(_POLL_SECONDS if selector.get_map() and not exited else 0.001)
            if exited and not ready:
                break
            for key, _ in ready:
                if key.data is None:
                    unsent = _send(key.fd, unsent)
                    if not unsent:
                        selector.unregister(process.stdin)
                elif chunk := os.read(key.fd, 1 << 16):
                    # `step_mark` may be split across two chunks.
                    start = max(len(key.data) - len(step_mark) + 1, 0)
                    key.data.extend(chunk)
                    steps += key.data.count(step_mark, start) if step_mark else 0
                else:
                    selector.unregister(key.fileobj)
            all_sent = not process.stdin.closed and process.stdin not in selector.get_map()
            if all_sent and open_until in stdout:
                process.stdin.close()
            gap, polled = time.time() - polled, time.time()
            slept |= gap > _SLEEP_SECONDS
            waited += gap if 0 < gap <= _SLEEP_SECONDS else 0
            if len(stdout) + len(stderr) > MAX_OUTPUT_BYTES:
                cut = "overflow"
            elif steps > MAX_STEPS:
                cut = "looping"
            elif not exited and (stopping.is_set() or waited > timeout):
                cut = "stopped" if stopping.is_set() else "timeout"
    return bytes(stdout), bytes(stderr), cut, slept


def _send(fd: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(fd, unsent[: 1 << 16]) :]
    except BrokenPipeError:
        return unsent[:0]


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """End a process and all its children. Codex's launcher would otherwise leave one running."""
    # macOS refuses to signal a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)

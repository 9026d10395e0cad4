"""A real pseudo-terminal, and the screen that a person would see on it."""

import os
import termios
from contextlib import suppress

import pexpect
import pyte
from ptyprocess import PtyProcess

from tests.support.forked import Process, can_fork
from tests.support.harness import SCA, wait_until


class _ForkedOnTerminal(PtyProcess):
    """The fork server is this process's parent, so only it can say how the process ended."""

    def __init__(self, arguments, cwd, env, dimensions):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, dimensions)
        streams = [theirs, os.dup(theirs), os.dup(theirs)]
        self._process = Process("runner", arguments, cwd, env, streams)
        super().__init__(self._process.pid, ours)

    def isalive(self):
        # As in PtyProcess, a process that has closed its terminal is waited for.
        status = self._process.wait() if self.flag_eof else self._process.poll()
        if status is not None:
            self.terminated = True
            self.exitstatus, self.signalstatus = (None, -status) if status < 0 else (status, None)
        return status is None

    def wait(self):
        self._process.wait()
        self.isalive()
        return self.exitstatus


class _Spawn(pexpect.spawn):
    def _spawnpty(self, args, **options):
        if not can_fork(self.env):
            return super()._spawnpty(args, **options)
        return _ForkedOnTerminal(args[len(SCA) :], self.cwd, self.env, options["dimensions"])


class _Screen(pyte.Screen):
    """pyte fails on the private forms of these sequences, which the hosts' interfaces send."""

    def select_graphic_rendition(self, *attributes, private=False):
        if not private:
            super().select_graphic_rendition(*attributes)

    def report_device_status(self, mode, private=False):
        if not private:
            super().report_device_status(mode)


class Terminal:
    def __init__(self, *arguments, cwd, rows=40, columns=80, env=None, program=SCA):
        self.screen = _Screen(columns, rows)
        self.received = b""
        self._stream = pyte.ByteStream(self.screen)
        env = os.environ | {"TERM": "xterm-256color"} | (env or {})
        argv, spawn = (
            [*program[1:], *map(str, arguments)],
            _Spawn if program is SCA else pexpect.spawn,
        )
        self.child = spawn(program[0], argv, cwd=cwd, env=env, dimensions=(rows, columns))
        # A host's own interface asks the terminal where its cursor is.
        self.screen.write_process_input = self.child.send

    def _read(self):
        """False once the program has closed the terminal."""
        try:
            while True:
                data = self.child.read_nonblocking(65536, timeout=0.05)
                self.received += data
                self._stream.feed(data)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False

    @property
    def text(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    def see(self, text):
        with suppress(AssertionError):
            wait_until(lambda: not self._read() or text in self.text)
        assert text in self.text, self.text
        return self

    def press(self, keys):
        self.child.send(keys)
        return self

    def finish(self):
        wait_until(lambda: not self._read())
        self.child.close()
        assert b"Traceback" not in self.received
        return self.child.exitstatus

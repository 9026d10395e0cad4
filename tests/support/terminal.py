"""A real pseudo-terminal, and the screen that a person would see on it."""

import os

import pexpect
import pyte

from tests.support.harness import SCA, wait_until


class Terminal:
    def __init__(self, *arguments, cwd, rows=40, columns=80, env=None):
        self.screen = pyte.Screen(columns, rows)
        self.received = b""
        self._stream = pyte.ByteStream(self.screen)
        env = os.environ | {"TERM": "xterm-256color"} | (env or {})
        argv = [*SCA[1:], *map(str, arguments)]
        self.child = pexpect.spawn(SCA[0], argv, cwd=cwd, env=env, dimensions=(rows, columns))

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
